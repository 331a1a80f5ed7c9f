from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class Agent:
    """The official client of the protocol, for tests that are not asynchronous."""

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def blocks(self, tool, *, fails=False, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert bool(result.is_error) == fails, result.content
        return [block.text for block in result.content]

    def ask(self, tool, **arguments):
        """Returns a whole reply, by asking for each page that the one before it mentions."""
        whole = ""
        for page in range(1, 1000):
            text, *notes = self.blocks(tool, **arguments, page=page)
            whole += text
            if not any(f'"page": {page + 1}' in note for note in notes):
                return whole
        raise AssertionError("the pages do not end")

    def error(self, tool, **arguments):
        (message,) = self.blocks(tool, fails=True, **arguments)
        return message


@pytest.fixture
def serve(cli):
    """Starts `inferprof mcp` on some folders, in the working folder."""
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())

        def start(*folders, mode="auto", **variables):
            arguments = ["mcp", *map(str, folders)]
            environment = {name: str(value) for name, value in variables.items()}
            server = StdioServerParameters(command=str(cli.path), args=arguments, env=environment)
            client = Client(server, mode=mode, read_timeout_seconds=120)
            return Agent(portal, stack.enter_context(portal.wrap_async_context_manager(client)))

        yield start
