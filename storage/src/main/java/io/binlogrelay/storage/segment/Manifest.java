package io.binlogrelay.storage.segment;

import static io.binlogrelay.storage.segment.PropertyText.required;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Whose files a generation holds, and how it follows the one before.
 *
 * @param uuid of the origin: the MySQL server that wrote the files, however many relays lie between
 * @param firstUuid the origin's when the generation began, which qualified names are made of. It differs only if a
 *     server without GTIDs got a new uuid and kept its binlog
 * @param unlogged GTIDs that the origin has and no file of this generation holds; they count as executed and purged
 * @param handover null in generation 1
 * @param pending null unless the relay has yet to see whether some GTIDs are unlogged
 * @param formerFiles the last file under each base name that the origin has left in this generation
 */
public record Manifest(
        UUID uuid,
        UUID firstUuid,
        long serverId,
        String version,
        GtidSet unlogged,
        @Nullable Handover handover,
        @Nullable Pending pending,
        List<String> formerFiles) {
    /**
     * GTIDs that the origin calls purged, and that the relay lacks while it is files behind. They may still arrive: a
     * restart can make MySQL call GTIDs purged that its files hold. Those that have not when the store gets to the
     * file, which was the origin's newest, are unlogged. So are those that a Previous_gtids names before then.
     */
    public record Pending(GtidSet gtids, String file) {
        /** The origin's newest file is not known, so the syncer has to see that the store has got there. */
        public static final String UNKNOWN_FILE = "";
    }

    /**
     * @param previousEnd the last file of the generation before, and its final size
     * @param inherited everything that the relay had by then; empty after a break
     * @param continuous false after a break, in which an admin accepted a source that does not continue the history
     * @param rotatesTo the name in the Rotate that closes that last file; null if it has none, or if an earlier release
     *     wrote the manifest
     * @param skipped how many numbers lie between the generation before and this one. A child relay leaves out those
     *     that its parent has purged, so that both serve the same names
     * @param copied this is a parent relay's handover, and the store began after it. The generation may then have had
     *     files before the first that was stored
     * @param unrepeated what the generation before had inherited and did not get to repeat. It is kept here since that
     *     generation may be purged. Empty if an earlier release wrote the manifest
     */
    public record Handover(
            Position previousEnd,
            GtidSet inherited,
            boolean continuous,
            @Nullable String rotatesTo,
            int skipped,
            boolean copied,
            GtidSet unrepeated) {
        public Handover(Position previousEnd, GtidSet inherited, boolean continuous) {
            this(previousEnd, inherited, continuous, null, 0, false, GtidSet.EMPTY);
        }

        /** Allows for an earlier release, which recorded neither {@link #rotatesTo} nor {@link #unrepeated}. */
        public boolean isSameAs(Handover other) {
            String next = rotatesTo == null || other.rotatesTo == null ? other.rotatesTo : rotatesTo;
            return other.equals(
                    new Handover(previousEnd, inherited, continuous, next, skipped, copied, other.unrepeated));
        }

        public Handover asCopied() {
            return new Handover(previousEnd, inherited, continuous, rotatesTo, skipped, true, unrepeated);
        }
    }

    public Manifest(UUID uuid, long serverId, String version, GtidSet unlogged, @Nullable Handover handover) {
        this(uuid, uuid, serverId, version, unlogged, handover, null, List.of());
    }

    /** For a generation of the same origin that has no file yet. */
    public Manifest after(@Nullable Handover from) {
        return new Manifest(uuid, firstUuid, serverId, version, unlogged, from, pending, List.of());
    }

    /** The origin goes on from that file to one of another base name. */
    public Manifest leaving(String file) {
        String base = file.substring(0, file.lastIndexOf('.') + 1);
        List<String> files = new ArrayList<>(formerFiles);
        files.removeIf(each -> each.substring(0, each.lastIndexOf('.') + 1).equals(base));
        files.add(file);
        return new Manifest(uuid, firstUuid, serverId, version, unlogged, handover, pending, List.copyOf(files));
    }

    /** With what the origin says of itself now. */
    public Manifest describedBy(Manifest now) {
        return new Manifest(now.uuid, firstUuid, now.serverId, now.version, unlogged, handover, pending, formerFiles);
    }

    public GtidSet inherited() {
        return handover == null ? GtidSet.EMPTY : handover.inherited();
    }

    public GtidSet pendingGtids() {
        return pending == null ? GtidSet.EMPTY : pending.gtids();
    }

    /**
     * GTIDs that the origin may have logged before the generation's first stored file, whatever that file's
     * Previous_gtids says. A store that began after the origin's earlier files knows them only as unlogged or pending.
     */
    public GtidSet possiblyOmitted() {
        return handover == null || handover.copied() ? unlogged.union(pendingGtids()) : GtidSet.EMPTY;
    }

    /** The inherited GTIDs that the origin has yet to repeat, when it has logged those given. */
    public GtidSet unrepeated(GtidSet logged) {
        return inherited().minus(logged).minus(unlogged);
    }

    /** Whether clients may cross from the generation before into this one. */
    public boolean continuous() {
        return handover != null && handover.continuous();
    }

    /** GTIDs that are pending stay so. */
    public Manifest withUnlogged(GtidSet more) {
        return with(unlogged.union(more.minus(pendingGtids())), pending);
    }

    /** For a history that begins with a file of a MySQL server whose files hold GTIDs that it calls purged. */
    public Manifest withOnlyPending(GtidSet purged) {
        return with(GtidSet.EMPTY, null).withPurged(purged, Pending.UNKNOWN_FILE);
    }

    /**
     * With what a parent relay has found out so far.
     *
     * @param logged what this store's files show the origin to have logged
     */
    public Manifest withPurgedOf(Manifest parent, GtidSet logged) {
        return withPurged(parent.unlogged.minus(logged), null)
                .withPurged(parent.pendingGtids().minus(logged), Pending.UNKNOWN_FILE);
    }

    /**
     * @param gtids of the origin's gtid_purged, which the store has not seen in a file
     * @param laterFile the origin's newest file; null if the store has got to that
     */
    public Manifest withPurged(GtidSet gtids, @Nullable String laterFile) {
        GtidSet unseen = gtids.minus(unlogged);
        return laterFile == null || unseen.isEmpty()
                ? with(unlogged.union(unseen), null)
                : with(unlogged, new Pending(unseen, laterFile));
    }

    /**
     * The manifest once the store goes on to the named file.
     *
     * @param closed the index of the file before, whose GTIDs are not unlogged whatever the origin says
     * @param unseen GTIDs that the file's Previous_gtids names, and that no stored file holds. No later file will, so
     *     they are unlogged even if they were pending
     */
    public Manifest atNextFile(FileIndex closed, String file, GtidSet unseen) {
        GtidSet held = closed.gtids();
        Manifest next = with(unlogged.union(unseen).minus(held), null);
        return pending == null
                ? next
                : next.withPurged(pending.gtids().minus(held), pending.file().equals(file) ? null : pending.file());
    }

    private Manifest with(GtidSet newUnlogged, @Nullable Pending newPending) {
        return new Manifest(uuid, firstUuid, serverId, version, newUnlogged, handover, newPending, formerFiles);
    }

    public String encode() {
        Map<String, String> values = new HashMap<>();
        values.put("uuid", firstUuid.toString());
        if (!uuid.equals(firstUuid)) {
            values.put("current_uuid", uuid.toString());
        }
        values.put("server_id", Long.toString(serverId));
        values.put("version", version);
        values.put("unlogged_gtids", unlogged.toString());
        if (pending != null) {
            values.put("pending_gtids", pending.gtids().toString());
            values.put("pending_until", pending.file());
        }
        if (!formerFiles.isEmpty()) {
            values.put("former_files", String.join("/", formerFiles));
        }
        if (handover != null) {
            values.put("previous_file", handover.previousEnd().file());
            values.put("previous_size", Long.toString(handover.previousEnd().offset()));
            values.put("inherited_gtids", handover.inherited().toString());
            values.put("continuous", Boolean.toString(handover.continuous()));
            if (handover.rotatesTo() != null) {
                values.put("previous_rotates_to", handover.rotatesTo());
            }
            if (handover.skipped() > 0) {
                values.put("skipped_generations", Integer.toString(handover.skipped()));
            }
            if (handover.copied()) {
                values.put("handover_copied", "true");
            }
            if (!handover.unrepeated().isEmpty()) {
                values.put("previous_unrepeated_gtids", handover.unrepeated().toString());
            }
        }
        return PropertyText.format(values);
    }

    /** @throws IllegalArgumentException if a value is missing or malformed */
    public static Manifest decode(String text) {
        Map<String, String> values = PropertyText.parse(text);
        String previousFile = values.get("previous_file");
        String formerFiles = values.get("former_files");
        String pendingUntil = values.get("pending_until");
        return new Manifest(
                UUID.fromString(values.getOrDefault("current_uuid", required(values, "uuid"))),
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
                                values.get("previous_rotates_to"),
                                Integer.parseInt(values.getOrDefault("skipped_generations", "0")),
                                Boolean.parseBoolean(values.get("handover_copied")),
                                GtidSet.parse(values.getOrDefault("previous_unrepeated_gtids", ""))),
                pendingUntil == null
                        ? null
                        : new Pending(GtidSet.parse(required(values, "pending_gtids")), pendingUntil),
                formerFiles == null ? List.of() : List.of(formerFiles.split("/", -1)));
    }
}
