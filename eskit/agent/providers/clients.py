"""Where the model is: for each provider, its credentials and the SDK's own client."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from eskit.base import limits
from eskit.base.errors import Oversized, UsageError, require_extra
from eskit.base.secrets import Secret, redact
from eskit.base.text import one_line
from eskit.config import Ai
from eskit.config.loading import config_path

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "foundry": "ANTHROPIC_FOUNDRY_API_KEY"}
# What to do about credentials that are missing or rejected.
LOGIN_HINTS = {
    "anthropic": "Check api_key under [ai], or ANTHROPIC_API_KEY, and the account's credit and rights.",
    "bedrock": "Run `aws sso login`, or set AWS_PROFILE or api_key under [ai]. It needs access to the model.",
    "vertex": "Run `gcloud auth application-default login`, or set api_key under [ai]. "
    "The project needs access to the model.",
    "foundry": "Check api_key and resource under [ai], or ANTHROPIC_FOUNDRY_API_KEY.",
}
MOST_REPLY_MINUTES = 60
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def find_key(ai: Ai, config: str | None = None) -> str:
    """The key to send, or "" for the cloud's own login.

    ANTHROPIC_API_KEY goes to a `base_url` or another provider only when `api_key` names it.
    """
    if not ai.api_key and ai.provider not in KEY_VARIABLES:
        return ""
    if not ai.api_key and ai.base_url and ai.provider == "anthropic":
        return "none"  # without any, the SDK would look for credentials of its own
    secret = ai.api_key or Secret(env=KEY_VARIABLES[ai.provider])
    if secret.env is not None and not os.environ.get(secret.env, "").strip():
        local = ", or base_url for a local model" if ai.provider == "anthropic" else ""
        hint = (
            f"Set {secret.env}; or, under [ai] in {config_path(config)}, set api_key{local}. "
            "`eskit health report` needs no model."
        )
        raise UsageError("No model is configured: there is no API key.", hint)
    return secret.reveal("the model's API key").strip()


def open_client(ai: Ai, key: str) -> Any:
    import anthropic

    if not key.isascii():
        raise UsageError("The model's API key holds a character that is not ASCII.", "Copy it again.")
    headers: dict[str, Any] = {}
    if ai.base_url or ai.provider != "anthropic":
        # The SDK adds these to every request. They may be credentials, and are for another server.
        lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
        headers = {line.partition(":")[0].strip(): anthropic.omit for line in lines if ":" in line}
    if ai.base_url and ai.provider == "anthropic":
        headers["Authorization"] = f"Bearer {key}"
    shared: dict[str, Any] = {"base_url": ai.base_url, "default_headers": headers}
    hooks: dict[str, Any] = {"response": [partial(_limit_reply, ai.provider)]}
    shared["http_client"] = anthropic.DefaultHttpxClient(event_hooks=hooks)
    try:
        match ai.provider:
            case "bedrock":
                return anthropic.AnthropicBedrock(**_aws_login(ai, key), **shared)
            case "vertex":
                return anthropic.AnthropicVertex(**_google_login(ai, key), **shared)
            case "foundry":
                return anthropic.AnthropicFoundry(api_key=key, resource=ai.resource, **shared)
        return anthropic.Anthropic(api_key=key, **shared)
    except login_errors(ai.provider) as error:
        raise _no_login(ai, one_line(redact(str(error)), 200).partition(". ")[0].rstrip(".")) from None


def _limit_reply(provider: str, response: Any) -> None:
    """The SDK reads every body through `iter_bytes`, be it a stream or an error, and unpacked."""
    unlimited = response.iter_bytes
    # Bedrock frames its events in binary, so only their size can be told.
    within = limits.MODEL_REPLY.sized if provider == "bedrock" else limits.MODEL_REPLY.measured
    name = "The model's reply"
    late = Oversized(f"{name} did not end within {MOST_REPLY_MINUTES} minutes.", limits.MODEL_REPLY.hint)

    def iter_bytes(chunk_size: int | None = None) -> Iterator[bytes]:
        return within(limits.timed(unlimited(chunk_size), 60 * MOST_REPLY_MINUTES, late), name)

    response.iter_bytes = iter_bytes


def login_errors(provider: str) -> tuple[type[Exception], ...]:
    """What a cloud's own library raises when it cannot get or renew credentials."""
    if provider == "bedrock":
        require_extra("bedrock", "boto3")
        from botocore.exceptions import BotoCoreError, ClientError

        return BotoCoreError, ClientError
    if provider == "vertex":
        require_extra("vertex", "google.auth")
        from google.auth.exceptions import GoogleAuthError

        return (GoogleAuthError,)
    return ()


def _aws_login(ai: Ai, key: str) -> dict[str, Any]:
    import boto3

    if not (key or os.environ.get("AWS_BEARER_TOKEN_BEDROCK") or boto3.Session().get_credentials()):
        raise _no_login(ai, "none were found")
    return {"api_key": key or None, "aws_region": ai.region}


def _google_login(ai: Ai, key: str) -> dict[str, Any]:
    import google.auth

    login = {"access_token": key} if key else {"credentials": google.auth.default([_GOOGLE_SCOPE])[0]}
    return {"region": ai.region, "project_id": ai.project, **login}


def _no_login(ai: Ai, cause: str) -> UsageError:
    return UsageError(
        f"There are no usable credentials for {ai.provider}: {cause}.", LOGIN_HINTS[ai.provider]
    )
