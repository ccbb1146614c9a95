"""Makes `qiime2` mean `rachis`, as the 2026 distributions do. See scripts/current-lane.sh."""

import importlib
import importlib.util
import sys


class Alias:
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] == "qiime2":
            return importlib.util.spec_from_loader(name, self)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        real = module.__name__.replace("qiime2", "rachis", 1)
        sys.modules[module.__name__] = importlib.import_module(real)


sys.meta_path.insert(0, Alias())
