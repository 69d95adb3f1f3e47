"""One module per DVC stage: read files, call the library, write files."""

from classline.workspace.startup import collect_garbage_seldom

collect_garbage_seldom()
