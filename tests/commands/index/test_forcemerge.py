from tests.support.invocations import change, work_index


def two_segments(stage):
    work_index(stage)
    for _ in range(2):
        stage.send("POST /{work}/_doc?refresh=true", {"n": 1})


INVOCATION = change("{work}", two_segments)
