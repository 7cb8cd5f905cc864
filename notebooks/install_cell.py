import importlib.metadata
import importlib.util
import os
import subprocess
import sys
import tempfile

REPOSITORY = ""
# A newer JAX refuses an older plugin, so whichever is here must be upgraded with it.
PLUGINS = {"jax-cuda12-plugin": "cuda12", "jax-cuda13-plugin": "cuda13", "libtpu": "tpu"}


def loaded_packages() -> set[str]:
    """This kernel cannot unload a package such as NumPy, so these must stay as they are."""
    loaded = {getattr(module, "__file__", None) for module in list(sys.modules.values())}

    def is_loaded(module: str, name: str) -> bool:
        if getattr(sys.modules[module], "__file__", None):
            return True
        # Many packages share a namespace such as `google`, so only their files tell them apart.
        return any(str(file.locate()) in loaded for file in importlib.metadata.files(name) or ())

    return {
        f"{name}=={importlib.metadata.version(name)}"
        for module, names in importlib.metadata.packages_distributions().items()
        for name in names
        if module in sys.modules and is_loaded(module, name)
    }


def install(repository: str) -> None:
    if "/OWNER/" in repository:
        raise SystemExit("Set REPOSITORY, above, to the git address of artn_jax.")
    plugins = [name for name in PLUGINS if any(importlib.metadata.distributions(name=name))]
    wanted = [f"jax[{PLUGINS[name]}]" for name in plugins]
    with tempfile.NamedTemporaryFile("w") as constraints:
        print(*loaded_packages(), sep="\n", file=constraints, flush=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", constraints.name]
        print("Installing artn_jax, which takes a minute or two.")
        done = subprocess.run([*pip, f"git+{repository}", *wanted], capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr)
        raise SystemExit("Check REPOSITORY, restart the runtime, and run this cell first.")
    importlib.invalidate_caches()


if not importlib.util.find_spec("artn_jax"):
    install(os.environ.get("ARTN_REPOSITORY", REPOSITORY))

import artn_jax

artn_jax.command(["devices"])
SMALL = "ARTN_SMALL" in os.environ  # The tests run this notebook at a small size.
