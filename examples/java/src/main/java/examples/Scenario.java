package examples;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;

/** What the Lettuce and Spring examples share: their data, and a way to check results. */
final class Scenario {
    /** Reads three strings and three fields of a hash, all at one instant. */
    static final String READ_SIX = """
            local strings = redis.call('MGET', KEYS[1], KEYS[2], KEYS[3])
            local fields = redis.call('HMGET', KEYS[4], ARGV[1], ARGV[2], ARGV[3])
            return {strings[1], strings[2], strings[3], fields[1], fields[2], fields[3]}
            """;

    private Scenario() {}

    static int port(String[] args) {
        return args.length > 0 ? Integer.parseInt(args[0]) : 6379;
    }

    /** The examples count keys and clean up with FLUSHDB, so they must not meet anyone's data. */
    static void requireEmpty(long keys) {
        if (keys > 0) {
            System.err.println("This example needs database 0 to be empty, and it is not.");
            System.exit(1);
        }
    }

    /** Returns prefix1 to prefixN, each with the same value. */
    static Map<String, String> numbered(String prefix, int count, String value) {
        var entries = new LinkedHashMap<String, String>();
        for (int i = 1; i <= count; i++) {
            entries.put(prefix + i, value);
        }
        return entries;
    }

    static String sorted(Collection<String> keys) {
        return String.join(" ", new TreeSet<>(keys));
    }

    static void check(String what, Object got, Object want) {
        if (!Objects.equals(got, want)) {
            throw new AssertionError(what + ": got " + got + ", want " + want);
        }
        System.out.println("ok  " + what);
    }
}
