package io.binlogrelay.server.upstream.source;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whether a source will wait for the relay's acknowledgements, going by its variables. */
public final class SemiSync {
    /** Of the plugin under its new and its old name. A server has at most one of them. */
    private static final List<String> SWITCHES =
            List.of("rpl_semi_sync_source_enabled", "rpl_semi_sync_master_enabled");

    private SemiSync() {}

    static boolean hasPlugin(SourceFacts source) {
        return SWITCHES.stream().anyMatch(source.variables()::containsKey);
    }

    /** Why it will not, and the next step; null if it will. A disabled plugin frames the stream like an enabled one. */
    public static @Nullable String obstacle(SourceFacts source) {
        if (source.isRelay()) {
            return "the source is a relay, which takes no acknowledgements. Set semi_sync only at the top of a tree";
        }
        for (String name : SWITCHES) {
            String value = source.variables().get(name);
            if (value != null) {
                return value.equals("ON") ? null : name + " is OFF. On the source, run: SET GLOBAL " + name + " = ON";
            }
        }
        return "the source has no semi-sync plugin. The check command prints the statements that install it";
    }
}
