"""`canovix mcp` as a real process, asked by the MCP library's own client."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

COLUMNS = [{"name": "county"}, {"name": "amount", "type": "decimal"}, {"name": "owner", "personal": "drop"}]


async def conversation():
    server = StdioServerParameters(command=sys.executable, args=["-m", "canovix_assets", "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            (content,) = result.content
            assert "CANARY" not in content.text
            return content.text if result.is_error else json.loads(content.text)

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["search_datasets", "describe_dataset", "run_sql", "trace_cell"]
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)

        assert [found["table"] for found in (await call("search_datasets", words="plati"))["datasets"]] == ["silver.d"]
        described = await call("describe_dataset", dataset="d")
        assert [column["name"] for column in described["schema"]] == ["county", "amount"]
        assert "do not add up" in str(described["caveats"])

        answer = await call("run_sql", sql="SELECT amount, _row FROM silver.d WHERE county = 'Alba'")
        assert answer["data"] == [{"amount": 1234.5, "_row": 2}]
        assert (answer["sources"][0]["dataset"], answer["caveats"]) == ("d", described["caveats"])
        (cell,) = (await call("trace_cell", dataset="d", row=2, column="amount"))["fields"]
        assert cell["raw_value"] == "1.234,50"

        assert "cannot be read here" in await call("run_sql", sql="FROM quarantine.d")
        assert "county, amount" in await call("trace_cell", dataset="d", row=2, column="owner")
        assert "no dataset" in await call("describe_dataset", dataset="nothing")


def test_an_assistant_finds_describes_queries_and_traces(project):
    rows = "Alba;1.234,50;CANARY\nArad;20,00;CANARY\nCluj;35,25;CANARY\nTotal;9.999,00;\n"
    project.write("data/d/a.csv", f"county;amount;owner\n{rows}")
    project.config("d", title="Plăți", columns=COLUMNS)
    project.ingest("d")
    asyncio.run(conversation())


def test_it_does_not_make_an_empty_home(project, cli):
    result = cli("mcp")
    assert (result.code, "CANOVIX_HOME" in result.err, (project.root / ".canovix").exists()) == (2, True, False)
