"""Where each index stands in its life: under ILM, data stream lifecycle or OpenSearch's ISM."""

from eskit.base.errors import EskitError, NotAvailable
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.ilm import read_ilm
from eskit.cluster.model.ism import read_ism
from eskit.cluster.model.managed import ILM, ISM, STREAM, ManagedIndices
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.model.stream_lifecycle import read_stream_lifecycle
from eskit.cluster.readers.reader import NotCollected, Reader, parser

ISM_SWITCHES = ("plugins.index_state_management.enabled", "opendistro.index_state_management.enabled")


class NoLifecycle(NotAvailable):
    """The server has said that it has no ILM, or no ISM. Only this shows that nothing expires."""


@parser
def read_system(reader: Reader) -> str:
    """The one that this kind of server has. Elasticsearch can have data stream lifecycle beside ILM."""
    identity = read_identity(reader)
    if not identity.is_elasticsearch():
        return ISM
    return STREAM if identity.serverless else ILM


@parser
def read_stopped(reader: Reader) -> str | None:
    """Why ILM or ISM does nothing, if it is switched off."""
    system = read_system(reader)
    if system == ILM:
        mode = reader.get("ilm_status")["operation_mode"]
        return None if mode == "RUNNING" else f"ILM's operation_mode is {mode}"
    if system == STREAM:
        return None
    read_under_policies(reader)  # only the API can tell whether the plugin is there
    switches = [read_cluster_settings(reader).get(key) for key in ISM_SWITCHES]
    switch = min(switches, key=lambda setting: setting.origin == "default")
    return str(switch) if switch.value == "false" else None


@parser
def read_under_policies(reader: Reader) -> ManagedIndices:
    """The indices that name an ILM or ISM policy."""
    system = read_system(reader)
    if system == STREAM:
        return ManagedIndices({})
    try:
        return read_ilm(reader) if system == ILM else read_ism(reader)
    except NotCollected:
        raise
    except NotAvailable:
        raise unmanaged(reader) from None


@parser
def read_managed(reader: Reader) -> ManagedIndices:
    """Every managed index. If one system cannot be read, the other's indices come with a gap that says so."""
    system = read_system(reader)
    try:
        policies = read_under_policies(reader)
    except EskitError as error:
        in_streams = read_stream_lifecycle(reader)
        if not (in_streams.indices or in_streams.gaps):
            raise
        gap = f"Could not read which indices {system} manages. {error.message}"
        policies = ManagedIndices({}, gaps=[] if isinstance(error, NoLifecycle) else [gap])
    try:
        streams = read_stream_lifecycle(reader)
    except EskitError as error:
        streams = ManagedIndices({}, gaps=[f"Could not read which indices {STREAM} manages. {error.message}"])
    indices = dict(sorted((policies.indices | streams.indices).items()))
    return ManagedIndices(indices, policies.unlisted, policies.gaps + streams.gaps, streams.errors_unread)


@parser
def read_failures(reader: Reader) -> ManagedIndices:
    """Those under ILM or ISM that are failing, lack their policy, or could not be read."""
    found = read_under_policies(reader)
    failing = {
        name: one for name, one in found.indices.items() if one.failed or one.policy_missing or one.odd
    }
    return ManagedIndices(failing, found.unlisted, found.gaps)


def unmanaged(reader: Reader) -> NoLifecycle:
    what = "ISM plugin" if read_system(reader) == ISM else "ILM"
    return NoLifecycle(
        f"Nothing manages indices on host {reader.host.name}: the server has no {what}.",
        "Indices stay there until someone deletes them.",
    )
