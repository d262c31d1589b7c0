"""When two definitions of a field mean different things to a search."""

from dataclasses import dataclass

from eskit.cluster.model.fields import Field, Mapping
from eskit.cluster.model.settings import Settings

WHOLE = ("byte", "short", "integer", "long", "unsigned_long")
FRACTIONAL = ("half_float", "float", "double", "scaled_float")
_KINDS = {
    **dict.fromkeys(WHOLE + FRACTIONAL, "number"),
    **dict.fromkeys(("keyword", "constant_keyword", "wildcard"), "keyword"),
    **dict.fromkeys(("text", "match_only_text"), "text"),
    **dict.fromkeys(("date", "date_nanos"), "date"),
    "passthrough": "object",
}
_DEFAULT_FORMAT = "strict_date_optional_time||epoch_millis"
_ISO_FORMATS = ("date_optional_time", "strict_date_optional_time_nanos")


@dataclass(frozen=True, slots=True)
class Meaning:
    """The parts of a definition that decide what a search finds."""

    type: str
    analysis: str = ""  # the analyzer or normalizer, by name
    recipe: str = ""  # what that is made of, where the index defines it
    formats: frozenset[str] = frozenset()
    off: tuple[str, ...] = ()  # options that are false
    subfields: frozenset[str] = frozenset()

    @property
    def kind(self) -> str:
        return kind_of(self.type)

    def describe(self, other: "Meaning") -> str:
        """Its type, with whatever else sets it apart from the other."""
        details = [f"{option}: false" for option in self.off]
        if self.kind == other.kind:
            if self.recipe != other.recipe and self.analysis == other.analysis:
                details.append(f"{self.analysis} ({self.recipe})")
            elif self.analysis != other.analysis:
                details.append(self.analysis or "no normalizer")
            if self.formats != other.formats:
                details.append(f"format {'||'.join(sorted(self.formats))}")
            details += [f"no subfield {name}" for name in sorted(other.subfields - self.subfields)]
        return f"{self.type} with {', '.join(details)}" if details else self.type


def kind_of(type: str) -> str:
    return _KINDS.get(type, type)


def clash(older: Meaning, newer: Meaning) -> str | None:
    """What goes wrong when they are searched together. Nothing does where the newer one only widens."""
    if older.kind != newer.kind:
        return "Sorts and aggregations across them fail, or leave out one side."
    if older.type in FRACTIONAL and newer.type in WHOLE:
        return "Fractions are silently cut off in searches and sums where it is whole."
    if older.off != newer.off:
        return "Searches or aggregations on it fail, or find nothing, on one side."
    if (older.recipe or older.analysis) != (newer.recipe or newer.analysis):
        return "Its text is analyzed differently, so one query matches differently on each side."
    if not older.formats <= newer.formats:
        return "A date in a query or a document is refused, or read as another time, on one side."
    if not older.subfields <= newer.subfields:
        return "Searches and aggregations on the subfield silently leave out the newer ones."
    return None


def first_clash(meanings: dict[Meaning, list[str]], places: dict[str, int]) -> tuple[Meaning, Meaning] | None:
    """An older and a newer meaning that clash; the latest such pair. `places` numbers the indices by age.

    A meaning that came back after another is both older and newer than that one.
    """
    for newer in reversed(meanings):
        for older in reversed(meanings):
            if places[meanings[older][0]] < places[meanings[newer][-1]] and clash(older, newer):
                return older, newer
    return None


def meaning_of(field: Field, analysis: Settings) -> Meaning:
    kind = kind_of(field.type)
    name = recipe = ""
    formats: frozenset[str] = frozenset()
    if kind == "text":
        fallback = "default" if _options(analysis, "analyzer", "default") else "standard"
        analyzer = field.options.get("analyzer", fallback)
        name, recipe = f"analyzer {analyzer}", _recipe(analysis, "analyzer", analyzer)
    elif field.options.get("normalizer"):
        normalizer = field.options["normalizer"]
        name, recipe = f"normalizer {normalizer}", _recipe(analysis, "normalizer", normalizer)
    elif kind == "date":
        given = field.options.get("format", _DEFAULT_FORMAT).split("||")
        formats = frozenset("strict_date_optional_time" if one in _ISO_FORMATS else one for one in given)
    off = tuple(option for option in ("enabled", "index", "doc_values") if field.is_off(option))
    if kind == "text":
        off = tuple(option for option in off if option != "doc_values")  # text never has them
    return Meaning(field.type, name, recipe, formats, off, frozenset(field.options.get("fields", ())))


def _options(analysis: Settings, part: str, name: str) -> Settings:
    prefix = f"index.analysis.{part}.{name}."
    return {key.removeprefix(prefix): analysis[key] for key in sorted(analysis) if key.startswith(prefix)}


def _recipe(analysis: Settings, part: str, name: str) -> str:
    """Its steps, and the scalar options of each. Word lists are left out: they grow as a matter of course."""
    steps = []
    for key, value in _options(analysis, part, name).items():
        if (key, value) == ("type", "custom"):
            continue
        for step in value if isinstance(value, list) else [value]:
            own = _options(analysis, key, step).items()
            options = [f"{option}={given}" for option, given in own if not isinstance(given, list)]
            steps.append(" ".join([key, str(step), *options]))
    return ", ".join(steps)


def meanings_by_field(
    mappings: dict[str, Mapping], settings: dict[str, Settings]
) -> dict[str, dict[Meaning, list[str]]]:
    """Each field's meanings, with the indices that have each. The meaning of the last index comes last."""
    runs: list[tuple[Mapping, Settings, list[str]]] = []
    for name, mapping in mappings.items():
        analysis = {k: v for k, v in settings.get(name, {}).items() if k.startswith("index.analysis.")}
        if not runs or runs[-1][:2] != (mapping, analysis):
            runs.append((mapping, analysis, []))
        runs[-1][2].append(name)
    found: dict[str, dict[Meaning, list[str]]] = {}
    for mapping, analysis, names in runs:
        for path, field in mapping.fields.items():
            meanings = found.setdefault(path, {})
            meaning = meaning_of(field, analysis)
            meanings[meaning] = meanings.pop(meaning, [])
            meanings[meaning] += names
    return found
