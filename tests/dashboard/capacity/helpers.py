from dashboard.demo.scenario import manifests as build

GPU = build.GPU
PAGE = "/capacity/"


def node(name, gpu_type="A100", *, taints=(), labels=None, **facts):
    made = build.node(name, labels={"nvidia.com/gpu.product": gpu_type, **(labels or {})}, **facts)
    for key in taints:
        made["spec"].setdefault("taints", []).append({"key": key, "effect": "NoSchedule"})
    return made


def container(gpus=0, cpus=1, memory_gib=1, resource=GPU):
    limits = {"cpu": str(cpus), "memory": f"{memory_gib}Gi", resource: str(gpus)}
    return {"name": "main", "image": "trainer", "resources": {"limits": limits}}


def pod(name, on, namespace="team", state="Running", **asked):
    return build.bare_pod(namespace, name, node=on, state=state, container=container(**asked))
