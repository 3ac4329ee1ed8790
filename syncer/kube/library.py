"""kubernetes-asyncio's kubeconfig loader, without its generated API client.

Importing any part of that package imports every API model, which costs a third of a second and
40 MiB, and the loader uses none of them. So its `config` package is imported under empty parents.
They leave `sys.modules` again, and whoever imports the package later gets all of it.
"""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace

from syncer.api.objects import Obj

_PACKAGE = "kubernetes_asyncio"
_LOADER = f"{_PACKAGE}.config.kube_config"


@cache
def kube_config() -> ModuleType:
    """The module `kubernetes_asyncio.config.kube_config`."""
    spec = None if _PACKAGE in sys.modules else find_spec(_PACKAGE)
    if spec is not None:
        client = ModuleType(f"{_PACKAGE}.client")
        vars(client).update(ApiClient=object, Configuration=object)
        sys.modules.update({_PACKAGE: module_from_spec(spec), client.__name__: client})
        try:
            return import_module(_LOADER)
        except ImportError:
            pass  # This release needs more of its client: pay for all of it.
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
                del sys.modules[name]
    return import_module(_LOADER)


async def authorization(user: Obj) -> str | None:
    """The Authorization header for a user with an inline token, or a name and password."""
    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": ""}}],
        "users": [{"name": "only", "user": user}],
    }
    loaded = SimpleNamespace(api_key={})
    await kube_config().KubeConfigLoader(config, "only").load_and_set(loaded)
    return next(iter(loaded.api_key.values()), None)
