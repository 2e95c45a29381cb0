"""Scans, batch reads and a script through redis-py. The argument is the port."""

import sys

import redis

# Reads three strings and three fields of a hash, all at one instant.
READ_SIX = """
local strings = redis.call('MGET', KEYS[1], KEYS[2], KEYS[3])
local fields = redis.call('HMGET', KEYS[4], ARGV[1], ARGV[2], ARGV[3])
return {strings[1], strings[2], strings[3], fields[1], fields[2], fields[3]}
"""


def scan_keys(r):
    r.mset(numbered("satori", 24, "x"))

    check("SCAN gives exact pages", page_sizes(r.scan), [10, 10, 4])
    check("SCAN MATCH satori1*", len(list(r.scan_iter(match="satori1*"))), 11)
    check("KEYS *", len(r.keys("*")), 24)
    check("KEYS satori?", len(r.keys("satori?")), 9)
    check("KEYS satori2[0-2]", sorted(r.keys("satori2[0-2]")), ["satori20", "satori21", "satori22"])


def scan_hashes(r):
    r.hset("orders", mapping=numbered("order:", 2, "paid"))
    r.hset("orders:long", mapping=numbered("order:", 2, "x" * 70))
    r.hset("orders:many", mapping=numbered("order:", 513, "paid"))

    def pages(key, count):
        return page_sizes(lambda cursor: r.hscan(key, cursor, count=count))

    r.config_set("scan-exact-count", "no")
    check("short orders are compact", r.object("encoding", "orders"), "listpack")
    check("and come in one page despite COUNT 1", pages("orders", 1), [2])
    check("70-byte values make a table", r.object("encoding", "orders:long"), "hashtable")
    check("where COUNT 1 takes effect", pages("orders:long", 1), [1, 1])
    check("513 fields make a table", r.object("encoding", "orders:many"), "hashtable")
    check("where COUNT 200 takes effect", pages("orders:many", 200), [200, 200, 113])

    r.config_set("scan-exact-count", "yes")
    check("scan-exact-count pages the short orders", pages("orders", 1), [1, 1])


def read_in_batches(r):
    r.mset({"a": "1", "c": "3"})
    r.hset("user", mapping={"name": "Ada", "city": "London"})

    check("MGET", r.mget("a", "b", "c"), ["1", None, "3"])
    check("HMGET", r.hmget("user", "name", "age", "city"), ["Ada", None, "London"])
    check("HMGET of a missing key", r.hmget("nobody", "name", "age"), [None, None])


def pipeline(r):
    pipe, want = r.pipeline(transaction=False), []
    for i in range(1, 101):
        value = f"v{i}"
        pipe.set("latest", value).get("latest").incr("counter").hset("log", value, value).hget("log", "missing")
        want += [True, value, i, 1, None]
    check("500 pipelined commands answer in order", pipe.execute(), want)


def script(r):
    r.mset({"s1": "a", "s2": "b", "s3": "c"})
    r.hset("h", mapping={"f1": "d", "f2": "e", "f3": "f"})
    args = (4, "s1", "s2", "s3", "h", "f1", "f2", "f3")
    want = ["a", "b", "c", "d", "e", "f"]

    check("EVAL", r.eval(READ_SIX, *args), want)
    check("SCRIPT LOAD, then EVALSHA", r.evalsha(r.script_load(READ_SIX), *args), want)


def numbered(prefix, count, value):
    return {f"{prefix}{i}": value for i in range(1, count + 1)}


def page_sizes(scan):
    sizes, cursor = [], 0
    while True:
        cursor, page = scan(cursor)
        sizes.append(len(page))
        if cursor == 0:
            return sizes


def check(what, got, want):
    if got != want:
        raise AssertionError(f"{what}: got {got}, want {want}")
    print("ok ", what)


def main(port=6379):
    r = redis.Redis(host="127.0.0.1", port=int(port), decode_responses=True)
    # The scenarios count keys and are cleaned up with FLUSHDB.
    if r.dbsize() > 0:
        sys.exit("This example needs database 0 to be empty, and it is not.")
    settings = r.config_get("scan-exact-count")
    try:
        for scenario in scan_keys, scan_hashes, read_in_batches, pipeline, script:
            scenario(r)
    finally:
        r.flushdb()
        for name, value in settings.items():
            r.config_set(name, value)


if __name__ == "__main__":
    main(*sys.argv[1:])
