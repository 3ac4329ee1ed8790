"""A loopback TCP relay that delays each direction: `relay.py LISTEN_PORT TARGET_PORT SECONDS`.

It runs as a process of its own, so that its work does not slow the observer's clock.
"""

import asyncio
import sys
from contextlib import suppress

import uvloop


async def carry(reader, writer, delay):
    loop, in_flight = asyncio.get_running_loop(), asyncio.Queue()

    async def deliver():
        while True:
            due, data = await in_flight.get()
            if due > loop.time():
                await asyncio.sleep(due - loop.time())
            if not data or writer.is_closing():
                return writer.close()
            writer.write(data)

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            in_flight.put_nowait((loop.time() + delay, data))
    in_flight.put_nowait((loop.time() + delay, b""))
    await delivering


async def serve(port, target, delay):
    async def connect(reader, writer):
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
            await asyncio.gather(carry(reader, far_writer, delay), carry(far_reader, writer, delay))
        writer.close()

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
