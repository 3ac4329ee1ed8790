"""One `syncer run` over members that are each reached in another way."""

import asyncio

from tests.support.kubeconfigs import ScriptPlugin, b64, kubeconfig
from tests.support.objects import configmap
from tests.support.proxy import ConnectProxy
from tests.support.waiting import eventually_async


async def test_members_with_different_kubeconfigs_share_no_fate(connect, module_world, tmp_path):
    world, (near, far) = module_world, module_world.members

    # `near` is behind a gateway, with a path, another name and a token file.
    gateway, route = await connect.gateway(host="api.edge.test")
    (tmp_path / "token").write_text(f"{gateway.token}\n")
    connect.write(**route | {"user": {"tokenFile": "token"}}, tls_server_name="api.edge.test")

    # `far` is behind a proxy, with an exec plugin. The plugin of `stuck` never answers.
    proxy = await connect.enter(ConnectProxy())
    authority = b64(far.cluster.authority.cert.decode())
    server = {"server": far.cluster.url, "certificate-authority-data": authority}
    flags = ["--member-kubeconfig", f"near={connect.path}"]
    for name, cluster, script in (
        ("far", server | {"proxy-url": proxy.url}, 'cat "$HERE/answer"'),
        ("stuck", {"server": "https://127.0.0.1:1"}, "sleep 600"),
    ):
        (folder := tmp_path / name).mkdir()
        plugin = ScriptPlugin(folder, script)
        plugin.answer(token=far.cluster.admin_token)
        (folder / "config").write_text(kubeconfig(cluster, plugin.user))
        flags += ["--member-kubeconfig", f"{name}={folder / 'config'}"]

    async def tea_becomes(price, *sites):
        for site in sites:
            await eventually_async(lambda site=site: site.get("cm", "menu")["data"]["tea"] == price)

    world.host.create(configmap("menu", {"tea": "2"}))
    run = await asyncio.to_thread(
        world.start, *flags, "-n", world.namespace, "--kinds", "cm", members=[]
    )
    await tea_becomes("2", near, far)

    gateway.token = "rotated-token"
    (tmp_path / "token").write_text(gateway.token)
    await proxy.drop_connections()
    for site in (near, far):
        site.patch("cm", "menu", {"data": {"tea": "9"}})
    await tea_becomes("2", near, far)

    await proxy.stop()
    world.host.patch("cm", "menu", {"data": {"tea": "3"}})
    await tea_becomes("3", near)
    await eventually_async(lambda: f"the proxy {proxy.url}" in run.output)
    assert far.get("cm", "menu")["data"] == {"tea": "2"}

    await asyncio.to_thread(run.stop)
    for secret in (far.cluster.admin_token, "gateway-token", "rotated-token"):
        assert secret not in run.output
