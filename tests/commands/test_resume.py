from tests.support.invocations import RATE, change, cluster_has, made_change, reset_cluster


def killed_change(stage):
    made_change(stage)
    cluster_has({RATE: None})(stage)


INVOCATION = change("", killed_change, reset_cluster, lambda s: s.forget_receipt())
