package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.DumpStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the consumers file. Earlier releases wrote only the first four fields, and pass over the others.
 *
 * <p>The grace goes by how long the consumer had been away, not by the time at which it left. So it does not run out while the
 * relay is down and nobody can come back.
 */
record SavedVisit(
        @Nullable String identity,
        @Nullable String file,
        long reachBackBytes,
        long awaySeconds,
        @Nullable Long leftEpochSecond,
        @Nullable Long offset,
        @Nullable Long serverId,
        @Nullable String uuid,
        @Nullable String user,
        @Nullable String host,
        int port,
        @Nullable String program,
        boolean follows) {
    private static final Pattern IDENTITY =
            Pattern.compile("(.*?) \\((?:uuid (.*)|server id (\\d{1,10}))\\)", Pattern.DOTALL);

    /** A consumer that had been away for less than this was connected when the relay stopped. */
    private static final long SHUTDOWN_SECONDS = 60;

    static SavedVisit of(LastVisit visit, Instant now) {
        DumpStatus.Client client = visit.client();
        return new SavedVisit(
                visit.identity(),
                visit.position().file(),
                visit.position().reachBackBytes(),
                Math.max(0, Duration.between(visit.seen(), now).toSeconds()),
                visit.left().getEpochSecond(),
                visit.offset(),
                visit.serverId(),
                visit.uuid(),
                client.user(),
                client.name().host(),
                client.name().port(),
                client.program(),
                client.follows());
    }

    /** Null if the entry is damaged. */
    @Nullable
    LastVisit restored(Instant now) {
        if (identity == null || file == null || awaySeconds < 0 || awaySeconds > now.getEpochSecond()) {
            return null;
        }
        ConsumerPosition position = new ConsumerPosition(identity, file, reachBackBytes);
        Instant seen = now.minusSeconds(awaySeconds);
        if (leftEpochSecond == null || user == null || host == null || program == null) {
            return fromIdentity(position, seen);
        }
        Instant left = Instant.ofEpochSecond(Math.max(0, Math.min(leftEpochSecond, now.getEpochSecond())));
        return new LastVisit(
                position,
                offset,
                new DumpStatus.Client(new ConsumerName(host, port), user, program, follows),
                serverId,
                uuid,
                left,
                seen);
    }

    /** The short form does not say whether a consumer followed. Replicas do, and so do those that the shutdown cut off. */
    private LastVisit fromIdentity(ConsumerPosition position, Instant seen) {
        Matcher parts = IDENTITY.matcher(position.consumer());
        if (!parts.matches()) {
            return new LastVisit(position, null, RecentConsumers.ANY_EARLIER, null, null, seen, seen);
        }
        String savedUuid = parts.group(2);
        boolean followed = savedUuid != null || awaySeconds < SHUTDOWN_SECONDS;
        // The short form has no host, and no server id beside a uuid. So only the uuid tells one replica from another.
        ConsumerName name = savedUuid == null ? ConsumerName.UNKNOWN : new ConsumerName(savedUuid, 0);
        return new LastVisit(
                position,
                null,
                new DumpStatus.Client(name, parts.group(1), "", followed),
                parts.group(3) == null ? null : Long.valueOf(parts.group(3)),
                savedUuid,
                seen,
                seen);
    }
}
