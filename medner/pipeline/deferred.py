"""A pipeline that loads when it is first needed."""

import threading
from collections.abc import Callable
from typing import Self

from medner.config import Config
from medner.pipeline.runner import Pipeline


class DeferredPipeline:
    """Call it for the pipeline. Threads that ask at once wait for the same one."""

    def __init__(self, config: Config, load: Callable[[Config], Pipeline]) -> None:
        self.config, self._load, self._lock = config, load, threading.Lock()
        self.loaded: Pipeline | None = None

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        deferred = cls(pipeline.config, lambda config: pipeline)
        deferred()
        return deferred

    def __call__(self) -> Pipeline:
        with self._lock:
            self.loaded = self.loaded or self._load(self.config)
            return self.loaded
