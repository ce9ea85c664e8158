"""The result files of other evaluation tools, as those tools write them."""

from evalstore.inputs.tools import inspect_ai, promptfoo

TOOLS = {"inspect": inspect_ai.read, "promptfoo": promptfoo.read}
