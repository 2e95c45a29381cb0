package examples;

import static examples.Scenario.*;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.ReturnType;
import org.springframework.data.redis.connection.ValueEncoding;
import org.springframework.data.redis.connection.ValueEncoding.RedisValueEncoding;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.Cursor;
import org.springframework.data.redis.core.HashOperations;
import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.SessionCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.ValueOperations;
import org.springframework.data.redis.core.script.RedisScript;

/** Scans, batch reads and a script through Spring Data Redis. The argument is the port. */
public final class SpringExample {
    private final RedisConnection connection; // For the commands that the template lacks.
    private final StringRedisTemplate template;
    private final ValueOperations<String, String> strings;
    private final HashOperations<String, String, String> hashes;

    private SpringExample(RedisConnection connection, StringRedisTemplate template) {
        this.connection = connection;
        this.template = template;
        this.strings = template.opsForValue();
        this.hashes = template.opsForHash();
    }

    public static void main(String[] args) {
        var factory = new LettuceConnectionFactory("127.0.0.1", port(args));
        factory.start();
        try (var connection = factory.getConnection()) {
            new SpringExample(connection, new StringRedisTemplate(factory)).run();
        } finally {
            factory.destroy();
        }
    }

    private void run() {
        requireEmpty(connection.serverCommands().dbSize());
        Properties settings = connection.serverCommands().getConfig("scan-exact-count");
        try {
            scanKeys();
            scanHashes();
            readInBatches();
            pipeline();
            script();
        } finally {
            connection.serverCommands().flushDb();
            settings.forEach((name, value) -> configSet((String) name, (String) value));
        }
    }

    private void scanKeys() {
        strings.multiSet(numbered("satori", 24, "x"));

        check("SCAN gives exact pages", pageSizes(template.scan(ScanOptions.NONE)), List.of(10, 10, 4));
        try (var matches = template.scan(ScanOptions.scanOptions().match("satori1*").build())) {
            check("SCAN MATCH satori1*", matches.stream().count(), 11L);
        }
        check("KEYS *", template.keys("*").size(), 24);
        check("KEYS satori?", template.keys("satori?").size(), 9);
        check("KEYS satori2[0-2]", sorted(template.keys("satori2[0-2]")), "satori20 satori21 satori22");
    }

    private void scanHashes() {
        hashes.putAll("orders", numbered("order:", 2, "paid"));
        hashes.putAll("orders:long", numbered("order:", 2, "x".repeat(70)));
        hashes.putAll("orders:many", numbered("order:", 513, "paid"));

        configSet("scan-exact-count", "no");
        check("short orders come in one page despite COUNT 1", pageSizes("orders", 1), List.of(2));
        check("70-byte values make a table", encoding("orders:long"), RedisValueEncoding.HASHTABLE);
        check("where COUNT 1 takes effect", pageSizes("orders:long", 1), List.of(1, 1));
        check("513 fields make a table", encoding("orders:many"), RedisValueEncoding.HASHTABLE);
        check("where COUNT 200 takes effect", pageSizes("orders:many", 200), List.of(200, 200, 113));

        configSet("scan-exact-count", "yes");
        check("scan-exact-count pages the short orders", pageSizes("orders", 1), List.of(1, 1));
    }

    private List<Integer> pageSizes(String hash, int count) {
        return pageSizes(hashes.scan(hash, ScanOptions.scanOptions().count(count).build()));
    }

    /** Spring hides the pages of a scan, but the cursor's id changes with each. */
    private static List<Integer> pageSizes(Cursor<?> cursor) {
        var sizes = new LinkedHashMap<Cursor.CursorId, Integer>();
        try (cursor) {
            while (cursor.hasNext()) {
                sizes.merge(cursor.getId(), 1, Integer::sum);
                cursor.next();
            }
        }
        return List.copyOf(sizes.values());
    }

    private void readInBatches() {
        strings.multiSet(Map.of("a", "1", "c", "3"));
        hashes.putAll("user", Map.of("name", "Ada", "city", "London"));

        check("multiGet", strings.multiGet(List.of("a", "b", "c")), Arrays.asList("1", null, "3"));
        check("multiGet of fields", hashes.multiGet("user", List.of("name", "age", "city")),
                Arrays.asList("Ada", null, "London"));
        check("multiGet from a missing key", hashes.multiGet("nobody", List.of("name", "age")),
                Arrays.asList(null, null));
    }

    private void pipeline() {
        var want = new ArrayList<Object>();
        List<Object> got = template.executePipelined(new SessionCallback<Object>() {
            @Override
            public <K, V> Object execute(RedisOperations<K, V> session) {
                for (long i = 1; i <= 100; i++) {
                    String value = "v" + i;
                    strings.set("latest", value);
                    strings.get("latest");
                    strings.increment("counter");
                    hashes.put("log", value, value);
                    hashes.get("log", "missing");
                    want.addAll(Arrays.asList(true, value, i, true, null));
                }
                return null;
            }
        });
        check("executePipelined answers 500 commands in order", got, want);
    }

    private void script() {
        strings.multiSet(Map.of("s1", "a", "s2", "b", "s3", "c"));
        hashes.putAll("h", Map.of("f1", "d", "f2", "e", "f3", "f"));
        var keys = List.of("s1", "s2", "s3", "h");
        var want = List.of("a", "b", "c", "d", "e", "f");

        var scripting = connection.scriptingCommands();
        byte[] source = READ_SIX.getBytes(UTF_8);
        List<byte[]> reply = scripting.eval(source, ReturnType.MULTI, 4, bytes("s1", "s2", "s3", "h", "f1", "f2", "f3"));
        check("EVAL", reply.stream().map(bytes -> new String(bytes, UTF_8)).toList(), want);

        // The template sends EVALSHA, with the hash that it computes itself.
        var script = RedisScript.of(READ_SIX, List.class);
        check("SCRIPT LOAD", scripting.scriptLoad(source), script.getSha1());
        check("EVALSHA", template.execute(script, keys, "f1", "f2", "f3"), want);
    }

    private void configSet(String name, String value) {
        connection.serverCommands().setConfig(name, value);
    }

    private ValueEncoding encoding(String key) {
        return connection.keyCommands().encodingOf(key.getBytes(UTF_8));
    }

    private static byte[][] bytes(String... texts) {
        return Stream.of(texts).map(text -> text.getBytes(UTF_8)).toArray(byte[][]::new);
    }
}
