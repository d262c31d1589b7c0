"""Signing requests for Amazon OpenSearch Service."""

import re
from hashlib import sha256
from urllib.parse import parse_qsl, quote, urlencode

from eskit.base.errors import UsageError, require_extra
from eskit.base.secrets import remember
from eskit.cluster.transport.replies import LoginRejected
from eskit.config import Aws

_REJECTED = re.compile(
    rb"signature we calculated|Signature (expired|not yet)|security token|should be scoped"
)


class Signer:
    def __init__(self, host: str, aws: Aws) -> None:
        require_extra("aws", "botocore")
        from botocore.credentials import Credentials
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session

        self._host, self._aws = host, aws
        self._errors = (BotoCoreError, ClientError)
        if aws.access_key_id:
            keys = (aws.access_key_id, aws.secret_access_key, aws.session_token)
            self._credentials = Credentials(
                *(key and key.reveal(f"an AWS key of host {host}") for key in keys)
            )
            return
        try:
            self._credentials = Session(profile=aws.profile).get_credentials()
        except self._errors as error:
            raise self._missing(type(error).__name__) from None
        if self._credentials is None:
            raise self._missing("none were found")

    def _missing(self, why: str) -> UsageError:
        # Never botocore's own words, which can repeat what a credential process printed.
        hint = "Set profile or the keys in its aws table. `aws sts get-caller-identity` tests a profile."
        return UsageError(f"Cannot get AWS credentials for host {self._host}: {why}.", hint)

    def sign(self, method: str, url: str, target: str, body: bytes | None) -> tuple[str, dict[str, str]]:
        """The target as it must be sent, and the headers to add."""
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        try:
            keys = self._credentials.get_frozen_credentials()  # renews those that are about to expire
        except self._errors as error:
            raise self._missing(type(error).__name__) from None
        for secret in filter(None, (keys.access_key, keys.secret_key, keys.token)):
            remember(secret)
        # botocore signs a query as it is written, and AWS checks it with every comma and star encoded.
        path, mark, query = target.partition("?")
        target = path + mark + urlencode(parse_qsl(query, keep_blank_values=True), quote_via=quote)
        digest = {"x-amz-content-sha256": sha256(body or b"").hexdigest()}
        request = AWSRequest(method, url + target, digest, body)
        SigV4Auth(keys, self._aws.service, self._aws.region).add_auth(request)
        return target, dict(request.headers)

    def check(self, status: int, raw: bytes) -> None:
        """AWS answers a bad signature with 403, which would otherwise read as a missing privilege."""
        if status == 403 and _REJECTED.search(raw):
            hint = "Check the keys, region and service in its aws table, and this machine's clock."
            raise LoginRejected(f"Host {self._host} rejected the AWS signature (HTTP 403).", hint)
