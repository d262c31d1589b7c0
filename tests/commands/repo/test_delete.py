from tests.support.invocations import change, no_spare


def spare_repo(stage):
    stage.live.create_repo(stage.names["spare"])


INVOCATION = change("{spare}", spare_repo, no_spare)
