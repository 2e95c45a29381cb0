package examples;

import static examples.Scenario.*;

import io.lettuce.core.KeyScanCursor;
import io.lettuce.core.KeyValue;
import io.lettuce.core.MapScanCursor;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.RedisURI;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.ScanIterator;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Scans, batch reads and a script through Lettuce. The argument is the port. */
public final class LettuceExample {
    private final StatefulRedisConnection<String, String> connection;
    private final RedisCommands<String, String> redis;

    private LettuceExample(StatefulRedisConnection<String, String> connection) {
        this.connection = connection;
        this.redis = connection.sync();
    }

    public static void main(String[] args) throws Exception {
        try (var client = RedisClient.create(RedisURI.create("127.0.0.1", port(args)));
                var connection = client.connect()) {
            new LettuceExample(connection).run();
        }
    }

    private void run() throws Exception {
        requireEmpty(redis.dbsize());
        Map<String, String> settings = redis.configGet("scan-exact-count");
        try {
            scanKeys();
            scanHashes();
            readInBatches();
            pipeline();
            script();
        } finally {
            redis.flushdb();
            settings.forEach(redis::configSet);
        }
    }

    private void scanKeys() {
        redis.mset(numbered("satori", 24, "x"));

        var pages = new ArrayList<Integer>();
        for (ScanCursor cursor = ScanCursor.INITIAL; !cursor.isFinished(); ) {
            KeyScanCursor<String> page = redis.scan(cursor);
            pages.add(page.getKeys().size());
            cursor = page;
        }
        check("SCAN gives exact pages", pages, List.of(10, 10, 4));

        var matches = ScanIterator.scan(redis, ScanArgs.Builder.matches("satori1*"));
        check("SCAN MATCH satori1*", matches.stream().count(), 11L);
        check("KEYS *", redis.keys("*").size(), 24);
        check("KEYS satori?", redis.keys("satori?").size(), 9);
        check("KEYS satori2[0-2]", sorted(redis.keys("satori2[0-2]")), "satori20 satori21 satori22");
    }

    private void scanHashes() {
        redis.hset("orders", numbered("order:", 2, "paid"));
        redis.hset("orders:long", numbered("order:", 2, "x".repeat(70)));
        redis.hset("orders:many", numbered("order:", 513, "paid"));

        redis.configSet("scan-exact-count", "no");
        check("short orders are compact", redis.objectEncoding("orders"), "listpack");
        check("and come in one page despite COUNT 1", pageSizes("orders", 1), List.of(2));
        check("70-byte values make a table", redis.objectEncoding("orders:long"), "hashtable");
        check("where COUNT 1 takes effect", pageSizes("orders:long", 1), List.of(1, 1));
        check("513 fields make a table", redis.objectEncoding("orders:many"), "hashtable");
        check("where COUNT 200 takes effect", pageSizes("orders:many", 200), List.of(200, 200, 113));

        redis.configSet("scan-exact-count", "yes");
        check("scan-exact-count pages the short orders", pageSizes("orders", 1), List.of(1, 1));
    }

    private List<Integer> pageSizes(String hash, int count) {
        var sizes = new ArrayList<Integer>();
        for (ScanCursor cursor = ScanCursor.INITIAL; !cursor.isFinished(); ) {
            MapScanCursor<String, String> page = redis.hscan(hash, cursor, ScanArgs.Builder.limit(count));
            sizes.add(page.getMap().size());
            cursor = page;
        }
        return sizes;
    }

    private void readInBatches() {
        redis.mset(Map.of("a", "1", "c", "3"));
        redis.hset("user", Map.of("name", "Ada", "city", "London"));

        check("MGET", values(redis.mget("a", "b", "c")), Arrays.asList("1", null, "3"));
        check("HMGET", values(redis.hmget("user", "name", "age", "city")), Arrays.asList("Ada", null, "London"));
        check("HMGET of a missing key", values(redis.hmget("nobody", "name", "age")), Arrays.asList(null, null));
    }

    private static List<String> values(List<KeyValue<String, String>> reply) {
        return reply.stream().map(entry -> entry.getValueOrElse(null)).toList();
    }

    private void pipeline() throws Exception {
        var async = connection.async();
        var futures = new ArrayList<RedisFuture<?>>();
        var want = new ArrayList<Object>();
        connection.setAutoFlushCommands(false);
        for (long i = 1; i <= 100; i++) {
            String value = "v" + i;
            futures.addAll(List.of(async.set("latest", value), async.get("latest"), async.incr("counter"),
                    async.hset("log", value, value), async.hget("log", "missing")));
            want.addAll(Arrays.asList("OK", value, i, true, null));
        }
        connection.flushCommands();
        connection.setAutoFlushCommands(true);

        var got = new ArrayList<Object>();
        for (var future : futures) {
            got.add(future.get(10, TimeUnit.SECONDS));
        }
        check("500 pipelined commands answer in order", got, want);
    }

    private void script() {
        redis.mset(Map.of("s1", "a", "s2", "b", "s3", "c"));
        redis.hset("h", Map.of("f1", "d", "f2", "e", "f3", "f"));
        String[] keys = {"s1", "s2", "s3", "h"};
        var want = List.of("a", "b", "c", "d", "e", "f");

        check("EVAL", redis.eval(READ_SIX, ScriptOutputType.MULTI, keys, "f1", "f2", "f3"), want);
        String sha = redis.scriptLoad(READ_SIX);
        check("SCRIPT LOAD, then EVALSHA", redis.evalsha(sha, ScriptOutputType.MULTI, keys, "f1", "f2", "f3"), want);
    }
}
