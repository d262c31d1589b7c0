from tests.support.invocations import change, work_index


def closed_index(stage):
    work_index(stage)
    stage.send("POST /{work}/_close")


INVOCATION = change("{work}", closed_index)
