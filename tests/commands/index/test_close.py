from tests.support.invocations import change, work_index


def open_index(stage):
    work_index(stage)
    stage.send("POST /{work}/_open")


INVOCATION = change("{work}", open_index)
