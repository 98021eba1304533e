package io.binlogrelay.storage.segment;

import static io.binlogrelay.storage.segment.PropertyText.required;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Whose files a generation holds, and how it follows the one before.
 *
 * @param uuid of the origin: the MySQL server that wrote the files, however many relays lie between
 * @param unlogged GTIDs that the origin has and no file of this generation holds; they count as executed and purged
 * @param handover null in generation 1
 */
public record Manifest(
        UUID uuid,
        long serverId,
        String version,
        GtidSet unlogged,
        @Nullable Handover handover) {
    /**
     * @param previousEnd the last file of the generation before, and its final size
     * @param inherited everything that the relay had by then; empty after a break
     * @param continuous false after a break, in which an admin accepted a source that does not continue the history
     * @param rotatesTo the name in the Rotate that closes that last file; null if it has none, or if an earlier release
     *     wrote the manifest
     */
    public record Handover(
            Position previousEnd,
            GtidSet inherited,
            boolean continuous,
            @Nullable String rotatesTo) {
        public Handover(Position previousEnd, GtidSet inherited, boolean continuous) {
            this(previousEnd, inherited, continuous, null);
        }
    }

    public GtidSet inherited() {
        return handover == null ? GtidSet.EMPTY : handover.inherited();
    }

    /** Whether clients may cross from the generation before into this one. */
    public boolean continuous() {
        return handover != null && handover.continuous();
    }

    public Manifest withUnlogged(GtidSet more) {
        return new Manifest(uuid, serverId, version, unlogged.union(more), handover);
    }

    public String encode() {
        Map<String, String> values = new HashMap<>();
        values.put("uuid", uuid.toString());
        values.put("server_id", Long.toString(serverId));
        values.put("version", version);
        values.put("unlogged_gtids", unlogged.toString());
        if (handover != null) {
            values.put("previous_file", handover.previousEnd().file());
            values.put("previous_size", Long.toString(handover.previousEnd().offset()));
            values.put("inherited_gtids", handover.inherited().toString());
            values.put("continuous", Boolean.toString(handover.continuous()));
            if (handover.rotatesTo() != null) {
                values.put("previous_rotates_to", handover.rotatesTo());
            }
        }
        return PropertyText.format(values);
    }

    /** @throws IllegalArgumentException if a value is missing or malformed */
    public static Manifest decode(String text) {
        Map<String, String> values = PropertyText.parse(text);
        String previousFile = values.get("previous_file");
        return new Manifest(
                UUID.fromString(required(values, "uuid")),
                Long.parseLong(required(values, "server_id")),
                required(values, "version"),
                GtidSet.parse(required(values, "unlogged_gtids")),
                previousFile == null
                        ? null
                        : new Handover(
                                new Position(previousFile, Long.parseLong(required(values, "previous_size"))),
                                GtidSet.parse(required(values, "inherited_gtids")),
                                Boolean.parseBoolean(required(values, "continuous")),
                                values.get("previous_rotates_to")));
    }
}
