from tests.support.invocations import Invocation

INVOCATION = Invocation("{backups}/{nightly}")
