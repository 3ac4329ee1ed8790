from syncer.kube import reviews
from syncer.kube.reviews import ScrapeAuthorizer
from tests.support.host_client import connected


async def test_a_verdict_is_remembered_briefly_and_for_few_tokens(sandbox, monkeypatch):
    host = sandbox.clusters[0]
    requests = []
    monkeypatch.setattr(reviews, "_REMEMBERED", 2)
    async with connected(host.kubeconfig, on_response=lambda *r: requests.append(r)) as client:
        authorize = ScrapeAuthorizer(client)

        async def ask(token):
            requests.clear()
            return await authorize(token), len(requests)

        assert await ask(host.admin_token) == (200, 2)
        assert await ask(host.admin_token) == (200, 0)
        monkeypatch.setattr(reviews, "_REFUSED_SECONDS", 0)
        for token in ("unknown", "unknown", "another"):
            assert await ask(token) == (401, 1)
        assert await ask(host.admin_token) == (200, 2)


async def test_without_the_right_to_review_nobody_is_let_in(sandbox, tmp_path):
    host = sandbox.clusters[0]
    async with connected(host.write_kubeconfig(tmp_path / "config", "nobody", ())) as client:
        assert await ScrapeAuthorizer(client)(host.admin_token) == 503
