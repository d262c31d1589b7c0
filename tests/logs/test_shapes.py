import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eskit.logs.shape_cache import ShapeCache
from eskit.logs.shapes import shape_of
from tests.support.log_lines import compact


def shape(body):
    return shape_of(compact(body))


def test_literals_defaults_and_the_number_of_clauses_make_no_difference():
    def search(*words, **options):
        should = [{"match": {"title": {"query": word, **options}}} for word in words]
        return {
            "size": len(words),
            "query": {"bool": {"should": should, "filter": [{"terms": {"id": words}}]}},
        }

    one, other = shape(search("secret")), shape(search("a", "b", operator="OR", boost=1.0))

    assert one == other and not one.costs
    assert json.loads(one.text)["query"]["bool"]["should"] == [{"match": {"title": "?"}}]


@pytest.mark.parametrize(
    ("costly", "cheap", "cost"),
    [
        (
            {"wildcard": {"f": {"wildcard": "*a"}}},
            {"wildcard": {"f": {"wildcard": "a*"}}},
            "leading wildcard",
        ),
        ({"wildcard": {"f": "?a"}}, {"wildcard": {"f": "*"}}, "leading wildcard"),
        (
            {"query_string": {"query": "x AND f:*a"}},
            {"query_string": {"query": "f:* AND *:*"}},
            "leading wildcard",
        ),
        ({"query_string": {"query": "*a"}}, {"query_string": {"query": '"b *a"'}}, "leading wildcard"),
        ({"regexp": {"f": {"value": ".*a"}}}, {"term": {"regexp": {"value": "a"}}}, "regexp"),
        ({"script": {"script": {"source": "1"}}}, {"match": {"script": {"query": "a"}}}, "script"),
        ({"terms": {"f": list(range(1000))}}, {"terms": {"f": list(range(999))}}, "huge terms list"),
        (
            {"match": {"f": {"query": "a", "fuzziness": "2"}}},
            {"match": {"f": {"query": "a"}}},
            "fuzzy matching",
        ),
    ],
)
def test_what_makes_a_query_costly_stays_visible(costly, cheap, cost):
    assert shape({"query": costly}).costs == (cost,)
    assert shape({"query": cheap}).costs == ()
    assert shape({"query": cheap}).text != shape({"query": costly}).text


def test_only_the_searchs_own_from_is_paging():
    assert shape({"from": 9000}).costs == ("deep paging",)
    assert shape({"from": 20}) == shape({})
    assert shape({"aggs": {"a": {"range": {"field": "n", "ranges": [{"from": 9000}]}}}}).costs == ()


def test_a_source_that_is_cut_or_too_deep_still_gets_a_shape():
    cut = shape_of('{"query":{"bool":{"must":[{"wildcard":{"f":"*a"}},{"term":{"g":"sec')

    assert cut.costs == ("leading wildcard",) and cut.text.endswith("(cut short)") and "sec" not in cut.text
    assert shape_of('{"a":' * 5000).text == "(unreadable)"


KEYS = ["field", "fields", "path", "order", "fuzziness", "from", "size", "query", "value", "wildcard", "f"]
LITERALS = st.one_of(
    st.text('ab0*?/: "\\', max_size=4),
    st.sampled_from([0, 2, 999, 1000, 9999, 10_000, 1.5, None, ["a"], ["b", "c"], [1] * 999, [1] * 1000]),
)


@given(
    st.sampled_from(["wildcard", "query_string", "terms", "match", "ids", "nested"]),
    st.sampled_from(KEYS),
    st.lists(LITERALS, min_size=10, max_size=30),
)
def test_the_cache_never_changes_a_shape(clause, key, literals):
    cache = ShapeCache()
    for literal in literals:
        for body in ({key: literal}, {clause: {key: literal}}, {clause: {"f": {key: literal}}}):
            source = compact(body)
            assert cache.shape_of(source) == shape_of(source)
            assert cache.shape_of(json.dumps(source)[1:-1]) == shape_of(source)
