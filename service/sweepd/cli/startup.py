"""Most of a short command's time goes on imports, so its process puts off what it can."""

import atexit
import gc
import os
import sys


def hurry() -> None:
    """It changes the whole process, so it does nothing in one that has other work."""
    if "pydantic" not in sys.modules:
        # Imports make many objects that last. Collections would visit them in vain, at exit too.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)


def defer_models() -> None:
    """Of a hundred models a command reads two or three, so build each when it is first used."""
    if "pydantic" not in sys.modules:
        # Looking for plug-ins reads the metadata of every installed package.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        from pydantic import BaseModel

        BaseModel.model_config["defer_build"] = True


def build_models() -> None:
    """Before a server starts in this process, whose threads must not build them at once."""
    from pydantic import BaseModel

    unseen = [BaseModel] if BaseModel.model_config.pop("defer_build", None) else []
    while unseen:
        model = unseen.pop()
        unseen += model.__subclasses__()
        if model.model_config.pop("defer_build", None):
            model.model_rebuild(raise_errors=False)
