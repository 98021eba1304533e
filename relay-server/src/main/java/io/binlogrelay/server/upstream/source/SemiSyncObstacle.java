package io.binlogrelay.server.upstream.source;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Why a source will not wait for the relay's acknowledgements, going by its variables. */
public enum SemiSyncObstacle {
    SOURCE_IS_RELAY,
    NO_PLUGIN,
    /** The stream cannot show this one: a disabled plugin frames it just like an enabled one. */
    DISABLED,
    /** The same for the plugin under the name that it had before MySQL 8.0.26. */
    DISABLED_OLD_NAME;

    private static final String SWITCH = "rpl_semi_sync_source_enabled";
    private static final String OLD_SWITCH = "rpl_semi_sync_master_enabled";

    /** Null if the source will wait. */
    public static @Nullable SemiSyncObstacle of(SourceFacts source) {
        if (source.isRelay()) {
            return SOURCE_IS_RELAY;
        }
        if (!hasPlugin(source)) {
            return NO_PLUGIN;
        }
        if (isEnabled(source.variables())) {
            return null;
        }
        return switchName(source.variables()).equals(SWITCH) ? DISABLED : DISABLED_OLD_NAME;
    }

    static boolean isEnabled(Map<String, String> variables) {
        return "ON".equals(variables.get(switchName(variables)));
    }

    static String switchName(Map<String, String> variables) {
        return variables.containsKey(OLD_SWITCH) && !variables.containsKey(SWITCH) ? OLD_SWITCH : SWITCH;
    }

    static boolean hasPlugin(SourceFacts source) {
        return source.variables().containsKey(SWITCH) || source.variables().containsKey(OLD_SWITCH);
    }

    /** The cause and the next step. */
    public String advice() {
        return switch (this) {
            case SOURCE_IS_RELAY ->
                "the source is a relay, which takes no acknowledgements. Set semi_sync only at the top of a tree";
            case NO_PLUGIN ->
                "the source has no semi-sync plugin. The check command prints the statements that install it";
            case DISABLED, DISABLED_OLD_NAME ->
                "%1$s is OFF. On the source, run: SET GLOBAL %1$s = ON"
                        .formatted(this == DISABLED ? SWITCH : OLD_SWITCH);
        };
    }
}
