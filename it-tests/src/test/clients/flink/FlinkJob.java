import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cdc.connectors.mysql.source.MySqlSource;
import org.apache.flink.cdc.debezium.JsonDebeziumDeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Arguments: port, user, password, server id. Prints each record of shop.items after the word RECORD, until it is killed. */
public class FlinkJob {
    public static void main(String[] args) throws Exception {
        MySqlSource<String> source = MySqlSource.<String>builder()
                .hostname("127.0.0.1")
                .port(Integer.parseInt(args[0]))
                .username(args[1])
                .password(args[2])
                .serverId(args[3])
                .serverTimeZone("UTC")
                .databaseList("shop")
                .tableList("shop.items")
                .splitSize(20)
                .deserializer(new JsonDebeziumDeserializationSchema())
                .build();

        Configuration settings = new Configuration();
        settings.setString("restart-strategy.type", "none");
        for (String key : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"
        }) {
            settings.setString(key, "127.0.0.1");
        }
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.createLocalEnvironment(1, settings);
        // The source turns from the snapshot to the binlog only after a checkpoint.
        flink.enableCheckpointing(500);
        flink.fromSource(source, WatermarkStrategy.noWatermarks(), "shop")
                .executeAndCollect()
                .forEachRemaining(record -> System.out.println("RECORD " + record));
    }
}
