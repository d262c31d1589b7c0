from tests.support.invocations import change

INVOCATION = change("{backups}/{new}", lambda s: s.snapshot("new"))
