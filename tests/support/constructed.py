"""Constructed clusters with mappings, templates and aliases of their own, for checks that need no server."""

from datetime import timedelta

from eskit.base.errors import ServerError
from eskit.health.diagnosis import diagnose
from scripts.sample import NOW, Sample, SampleIndex, SampleReader

KEYWORD, LONG, DATE = {"type": "keyword"}, {"type": "long"}, {"type": "date"}
GUESSED_TEXT = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}
TOPICS = ("mapping.", "templates.", "aliases.", "shape.series-", "check.")


def day(ago, series="app"):
    return f"{series}-{NOW - timedelta(days=ago):%Y.%m.%d}"


class Constructed(Sample):
    """Its account may not search. Indices are created in the order in which they are added."""

    def __init__(self):
        super().__init__([], [])
        self.definitions, self.own_settings, self.own_aliases = {}, {}, {}
        self.composable, self.legacy = [], {}

    def add(self, name, fields=None, docs=1000, settings=None, aliases=(), **mapping):
        created = NOW - timedelta(days=3) + timedelta(seconds=len(self.all))
        self.by_name[name] = SampleIndex(name, created, docs, docs * 100)
        self.all.append(self.by_name[name])
        self.definitions[name] = {"properties": fields or {}, **mapping}
        self.own_settings[name] = settings or {}
        self.own_aliases[name] = aliases if isinstance(aliases, dict) else {alias: {} for alias in aliases}
        return self

    def template(self, name, pattern, fields=None, priority=0, settings=None, legacy=False):
        body = {"mappings": {"properties": fields} if fields else {}, "settings": settings or {}}
        if legacy:
            self.legacy[name] = {"index_patterns": [pattern], "order": priority, **body}
        else:
            outer = {"index_patterns": [pattern], "priority": priority, "template": body}
            self.composable.append({"name": name, "index_template": outer})
        return self

    def findings(self):
        return [one for one in diagnose(SampleReader(self)).findings if one.id.startswith(TOPICS)]

    def alarms(self):
        return [one for one in self.findings() if one.severity != "info"]

    def _settings(self, index):
        return super()._settings(index) | self.own_settings[index.name]

    def mappings(self, names):
        return {name: {"mappings": self.definitions[name]} for name in names.split(",")}

    def aliases(self):
        return {name: {"aliases": own} for name, own in self.own_aliases.items()}

    def index_templates(self):
        return {"index_templates": self.composable}

    def legacy_templates(self):
        return self.legacy

    def field_counts(self, names, aggregations):
        raise ServerError("The account may not search.", status=403, kind="security_exception")
