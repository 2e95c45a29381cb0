package examples;

import static examples.Scenario.*;

import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanIterator;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisAdvancedClusterCommands;
import java.time.Duration;
import java.util.stream.IntStream;

/**
 * Writes to a cluster through Lettuce for as long as the key "writing" exists,
 * and then checks that every write is there. The argument is any member's port.
 */
public final class ClusterExample {
    public static void main(String[] args) {
        var seed = RedisURI.builder().withHost("127.0.0.1").withPort(port(args)).withTimeout(Duration.ofSeconds(2));
        // Without this, Lettuce keeps sending to a leader that has died, on any cluster.
        var refresh = ClusterTopologyRefreshOptions.builder().enablePeriodicRefresh(Duration.ofSeconds(1));
        try (var client = RedisClusterClient.create(seed.build())) {
            client.setOptions(ClusterClientOptions.builder().topologyRefreshOptions(refresh.build()).build());
            try (var connection = client.connect()) {
                verify(connection.sync(), write(connection.sync()));
            }
        }
    }

    private static int write(RedisAdvancedClusterCommands<String, String> redis) {
        redis.set("writing", "yes");
        int written = 0;
        for (int failures = 0; ; ) {
            try {
                redis.set("order:" + written, "paid " + written);
                written++;
                if (redis.exists("writing") == 0) {
                    System.out.printf("%d writes, %d commands sent again%n", written, failures);
                    return written;
                }
            } catch (RedisException e) {
                if (++failures > 20) {
                    throw e;
                }
            }
        }
    }

    private static void verify(RedisAdvancedClusterCommands<String, String> redis, int written) {
        var values = redis.mget(IntStream.range(0, written).mapToObj(i -> "order:" + i).toArray(String[]::new));
        long kept = IntStream.range(0, written).filter(i -> values.get(i).getValueOrElse("").equals("paid " + i)).count();
        check("every acknowledged write is there", kept, (long) written);
        long scanned = ScanIterator.scan(redis, ScanArgs.Builder.matches("order:*").limit(1000)).stream().count();
        check("a scan finds each once", scanned, (long) written);
    }
}
