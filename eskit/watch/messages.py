"""An event as the body of a webhook's request. No text in it can become a mention or a link."""

import html
import re
from dataclasses import replace
from typing import Any

from eskit.base.data import fields_of
from eskit.base.text import inline
from eskit.base.units import show_duration
from eskit.watch.events import Alert, Event, fix_by_id

LONGEST_BLOCK = 3_000  # Slack's limit for a section
# Most settings look like domains too, so only the usual endings count, and any that a path or a port follows.
_DOMAIN_DOT = re.compile(
    r"(?<=\bwww)\.|(?<=\w)\.(?=[^\W\d_]{2,24}(?:/|:\d)"
    r"|(?:[a-z]{2}|com|net|org|edu|gov|biz|info|app|dev|xyz|top|site|online|link|click|example)(?![\w-]|\.\w))",
    re.IGNORECASE,
)
_SCHEME = re.compile(r":(?=//)|(?<=\bmailto):|(?<=\btel):", re.IGNORECASE)


def harmless(text: str) -> str:
    """Chat services link bare addresses, and some take a bare @channel for a mention."""
    text = _SCHEME.sub("[:]", _DOMAIN_DOT.sub("[.]", inline(text)))
    return html.escape(text.replace("@", "(at)").replace("](", "] ("), quote=False)


def _harmless_alert(alert: Alert, host: str) -> Alert:
    """A command that had to be altered would no longer be the fix, so one that names no resource stands in."""
    is_plain = all(harmless(line) == line for line in alert.fix)
    return replace(
        alert,
        summary=harmless(alert.summary),
        cause=harmless(alert.cause),
        resources=list(map(harmless, alert.resources)),
        fix=alert.fix if is_plain else [fix_by_id(alert.id, host)],
        advice=harmless(alert.advice) if alert.advice else None,
    )


def body_of(event: Event) -> dict[str, Any]:
    alert = _harmless_alert(event.finding, event.host)
    if event.event == "cleared":
        lasted = show_duration(event.at - event.since)
        lines = [f"CLEARED on {event.host} after {lasted}: {alert.summary} ({alert.id})"]
        lines.append(f"The cause was: {alert.cause}")
    else:
        now = "Now " if event.event == "worsened" else ""
        lines = [f"{now}{alert.severity.upper()} on {event.host}: {alert.summary} ({alert.id})"]
        lines.append(f"Cause: {alert.cause}")
        lines += [f"Fix: {line}" for line in alert.fix]
        if alert.advice:
            lines.append(f"Advice: {alert.advice}")
    lines.append(f"At {event.at:%Y-%m-%d %H:%M:%S} UTC")
    text = "\n".join(lines)
    # Slack shows the blocks, in which it parses nothing, and takes `text` for notifications.
    parts = [text[start : start + LONGEST_BLOCK] for start in range(0, len(text), LONGEST_BLOCK)]
    return {
        "text": text,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": part, "emoji": False}}
            for part in parts
        ],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        **fields_of(replace(event, finding=alert)),
    }
