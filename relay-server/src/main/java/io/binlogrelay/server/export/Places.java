package io.binlogrelay.server.export;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.server.history.Gap;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the place in a history that an operator means, or refuses. The history must not be empty. */
public final class Places {
    /** An offset between the transactions of one of the history's stretches. */
    record Place(int stretch, long offset) {
        boolean isAfter(Place other) {
            return stretch != other.stretch ? stretch > other.stretch : offset > other.offset;
        }
    }

    private final History history;
    private final StoreView view;
    private final List<Stretch> stretches;
    private final Set<String> notes;

    /** @param notes gets what the operator should know about a place */
    Places(History history, Set<String> notes) {
        this.history = history;
        this.view = history.view();
        this.stretches = history.stretches();
        this.notes = notes;
    }

    /** The one transaction that a GTID or a position means. */
    public static Lookup.Found transaction(History history, ExportRequest.Before wanted) throws IOException {
        if (history.view().isEmpty()) {
            throw new ExportRefused("The store is empty");
        }
        Places places = new Places(history, new HashSet<>());
        Lookup.Found found = places.transactionAt(places.of(wanted));
        if (found == null) {
            throw new ExportRefused("No transaction starts at that position");
        }
        return found;
    }

    Place of(ExportRequest.Before before) throws IOException {
        if (before instanceof ExportRequest.Before.Transaction transaction) {
            return of(transaction.gtid());
        }
        if (before instanceof ExportRequest.Before.Time time) {
            return of(time.time());
        }
        if (before instanceof ExportRequest.Before.Offset offset) {
            return pastRepeats(offset.position());
        }
        return new Place(stretches.size() - 1, view.size(view.active()));
    }

    /** A plain name means generation 1, as it does for a replica. */
    Place of(Position position) throws IOException {
        Segment file = view.find(position.file());
        List<String> later = new ArrayList<>();
        for (Segment each : view.segments()) {
            if (!each.equals(file) && each.name().equals(position.file()) && isBoundary(each, position.offset())) {
                later.add(each.servedName() + ":" + position.offset());
            }
        }
        if (!later.isEmpty()) {
            if (file != null && isBoundary(file, position.offset())) {
                later.add(0, file.generation().qualifiedName(file.name()) + ":" + position.offset());
            }
            throw new ExportRefused(
                    "The store has had several sources, so %s may be another one's. If you mean %s, give that"
                            .formatted(position, String.join(" or ", later)));
        }
        if (file == null || position.offset() > view.size(file)) {
            throw new ExportRefused("%s is not in the store, which goes from %s to %s"
                    .formatted(position, view.segments().get(0), view.end()));
        }
        if (!isBoundary(file, position.offset())) {
            throw new ExportRefused(position + " is not between two transactions. Is it a position of another server?");
        }
        if (view.generations().size() > 1 && position.file().equals(file.name())) {
            notes.add("%s is taken for a position of the first source, %s"
                    .formatted(position, view.manifest(file.generation()).uuid()));
        }
        int at = stretches.size() - 1;
        while (!stretches.get(at).file().equals(file)) {
            at--;
        }
        return new Place(at, position.offset());
    }

    /** Null if no transaction starts just there. */
    Lookup.@Nullable Found transactionAt(Place place) throws IOException {
        Segment file = stretches.get(place.stretch()).file();
        EventView event = history.reader().events(file, place.offset()).next();
        return event != null && EventType.beginsTransaction(event.type())
                ? new Lookup.Found(file, place.offset(), event.transactionHead())
                : null;
    }

    private Place pastRepeats(Position position) throws IOException {
        Place place = of(position);
        Stretch stretch = stretches.get(place.stretch());
        if (!new StretchContents(history.reader(), stretch)
                .inFileBefore(place.offset())
                .containsAll(stretch.repeats())) {
            throw new ExportRefused(
                    position + " lies among transactions that an earlier source logged too. Give a GTID");
        }
        return place;
    }

    private Place of(Gtid gtid) throws IOException {
        List<Lookup.Found> copies = history.findAll(gtid);
        if (copies.size() > 1) {
            throw new ExportRefused("The history has a break, and %s is both at %s. Give the position that you mean"
                    .formatted(gtid, copies.stream().map(Places::qualified).collect(Collectors.joining(" and at "))));
        }
        String hidden = copies.isEmpty() ? Gap.hiding(view, gtid) : null;
        if (hidden != null) {
            throw new ExportRefused(hidden);
        }
        if (copies.isEmpty()) {
            throw new ExportRefused(
                    view.executed().contains(gtid)
                            ? gtid + " has been purged, or is older than the store"
                            : "%s is beyond the store, whose executed GTIDs are '%s'".formatted(gtid, view.executed()));
        }
        return new Place(history.indexOf(copies.get(0)), copies.get(0).start());
    }

    /** Of the first transaction that was first committed at or after the time, as {@link Lookup#firstAtOrAfter} has it. */
    private Place of(Instant time) throws IOException {
        long secondStart = time.getEpochSecond() * 1_000_000;
        long micros = secondStart + time.getNano() / 1000;
        refuseIfOlderThanTheStore(time);
        for (int i = 0; i < stretches.size(); i++) {
            if (history.reader().commitTimes(stretches.get(i).file()).latestMicros() < secondStart) {
                continue;
            }
            Lookup.Found found = new StretchContents(history.reader(), stretches.get(i))
                    .first(
                            summary -> summary.latestMicros() >= secondStart,
                            head -> head.originalMicros() >= (head.wholeSeconds() ? secondStart : micros));
            if (found != null) {
                if (found.head().wholeSeconds()) {
                    notes.add(
                            "MySQL 5.7 logs when a statement began, in whole seconds. Check where the export stops, or give a GTID");
                } else if (found.head().originalMicros() != found.head().commitMicros()) {
                    notes.add(
                            "The source applied the next transaction as a replica. If it had several sources, transactions that were first committed earlier may follow it");
                }
                return new Place(i, found.start());
            }
        }
        throw new ExportRefused(
                "%s is beyond the store, whose last commit is of %s. The source may have had more by then. For all that is stored, give --before end"
                        .formatted(time, view.endTime()));
    }

    private void refuseIfOlderThanTheStore(Instant time) throws IOException {
        Segment oldest = stretches.get(0).file();
        SegmentLink link = oldest.link();
        if (link == null && oldest.damage() != null && !oldest.place().isOnDisk()) {
            return;
        }
        StretchContents contents = new StretchContents(history.reader(), stretches.get(0));
        Instant begun =
                link != null ? link.begun() : contents.head().description().time();
        if (time.isBefore(begun)
                && requireNonNull(FileName.parse(oldest.name())).number() > 1) {
            // A standby's file may hold commits from before it was begun.
            Lookup.Found first = contents.first(summary -> true, head -> true);
            if (first == null || time.isBefore(Instant.EPOCH.plus(first.head().originalMicros(), ChronoUnit.MICROS))) {
                throw new ExportRefused(
                        "%s is before the oldest stored file, %s, begun at %s".formatted(time, oldest, begun));
            }
        }
    }

    private boolean isBoundary(Segment file, long offset) throws IOException {
        return offset >= Position.FIRST_OFFSET
                && offset <= view.size(file)
                && new Lookup(history.reader()).place(file, offset) instanceof Placement.Boundary;
    }

    private static String qualified(Lookup.Found found) {
        return found.segment().generation().qualifiedName(found.segment().name()) + ":" + found.start();
    }
}
