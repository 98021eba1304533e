package io.binlogrelay.server.cli;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.offline.OfflineStore;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.history.Gap;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "locate",
        customSynopsis = "binlog-relay locate [-hV] [--json] [DATA_DIR | -c=FILE] [--archive] GTID|TIME",
        description = {
            "Turn a GTID or a time into a file and position, for point-in-time recovery.",
            "For a time, finds the first transaction that committed at or after it, on the server that first"
                    + " ran it. Changes nothing, and is safe beside a running relay. Exits with 1 if the store cannot tell."
        })
final class LocateCommand implements Callable<Integer> {
    /**
     * @param file the name to ask the relay for
     * @param path the same file on disk, or its URL in the archive
     */
    private record Place(
            String file,
            long position,
            long endPosition,
            @Nullable String gtid,
            String committed,
            String path) {}

    private record Result(List<Place> places, @Nullable String note) {}

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private StoreOption data = new StoreOption();

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "GTID|TIME",
            description = "UUID:NUMBER, UUID:TAG:NUMBER, or a time such as" + SearchOptions.TIMES)
    private @Nullable String wanted;

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

    @Override
    public Integer call() throws ConfigException, IOException {
        LocateTarget target;
        try {
            target = LocateTarget.parse(data.argument(wanted, "GTID|TIME"));
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), Reason.of(e), e);
        }
        Result result;
        try (OpenStore store = data.open()) {
            try {
                result = target instanceof LocateTarget.Transaction transaction
                        ? byGtid(store.offline(), transaction.gtid())
                        : byTime(store.offline(), ((LocateTarget.Time) target).time());
            } catch (BinlogFault e) {
                throw store.explained(e);
            }
            String notes = Stream.concat(
                            Stream.ofNullable(result.note()),
                            store.offline().notes().stream().map(note -> note + "."))
                    .collect(Collectors.joining(" "));
            result = new Result(result.places(), notes.isEmpty() ? null : notes);
        }
        print(result, spec.commandLine().getOut());
        return result.places().isEmpty() ? Exit.FAULT : Exit.OK;
    }

    private static Result byGtid(OfflineStore offline, Gtid gtid) throws IOException {
        BinlogStore store = offline.store();
        StoreView view = store.view();
        List<Place> places = new ArrayList<>();
        for (Lookup.Found found : new Lookup(store.reader()).find(view, gtid)) {
            places.add(place(offline, found));
        }
        String hidden = places.isEmpty() ? Gap.hiding(view, gtid) : null;
        if (hidden != null) {
            return new Result(places, hidden + ".");
        }
        if (places.isEmpty()) {
            return new Result(
                    places,
                    view.purged().contains(gtid)
                            ? gtid + " has been purged, or is older than the store."
                            : gtid + " is not in the store, whose executed GTIDs are '" + view.executed() + "'.");
        }
        return new Result(places, places.size() > 1 ? "More than one generation holds this transaction." : null);
    }

    private static Result byTime(OfflineStore offline, Instant time) throws IOException {
        BinlogStore store = offline.store();
        Lookup lookup = new Lookup(store.reader());
        StoreView view = store.view();
        Lookup.Found found = lookup.firstAtOrAfter(view, time);
        if (found == null) {
            String end = view.isEmpty() ? "is empty" : "ends at " + view.end();
            return new Result(List.of(), "Nothing stored committed at or after " + time + ". The store " + end + ".");
        }
        Place place = place(offline, found);
        List<String> notes = new ArrayList<>();
        if (isOldest(store, found)) {
            Segment oldest = view.segments().get(0);
            SegmentLink link = oldest.link();
            Instant begun = link != null
                    ? link.begun()
                    : store.reader().wholeIndex(oldest).head().description().time();
            if (time.isBefore(begun)
                    && requireNonNull(FileName.parse(oldest.name())).number() > 1) {
                return new Result(
                        List.of(),
                        "%s is before the oldest stored file, begun at %s. The first transaction after it may be in a file that the store lacks; the first that it has is at %s:%d."
                                .formatted(time, begun, place.file(), place.position()));
            }
            notes.add("This is the oldest stored transaction: the source may have had earlier ones after that time.");
        }
        if (found.head().originalMicros() != found.head().commitMicros()) {
            notes.add("The source applied this transaction as a replica. If it had several sources, transactions that"
                    + " were first committed earlier may follow it.");
        }
        if (found.head().wholeSeconds()) {
            notes.add("MySQL 5.7 logs when a statement began, in whole seconds. An earlier transaction may have"
                    + " committed after that time; look with mysqlbinlog.");
        }
        return new Result(List.of(place), notes.isEmpty() ? null : String.join(" ", notes));
    }

    /** It opens no other archived file than the transaction's own. */
    private static boolean isOldest(BinlogStore store, Lookup.Found found) throws IOException {
        for (Segment file : store.view().segments()) {
            if (file.equals(found.segment())) {
                break;
            }
            if (store.reader().commitTimes(file).latestMicros() > 0) {
                return false;
            }
        }
        FileIndex index = store.reader().wholeIndex(found.segment());
        return found.equals(new Lookup(store.reader()).firstNotIn(found.segment(), index, GtidSet.EMPTY));
    }

    private static Place place(OfflineStore offline, Lookup.Found found) throws IOException {
        Segment segment = found.segment();
        // To learn where the transaction ends, place an offset inside its first event: the answer has both its ends.
        Placement.InsideEvent transaction =
                (Placement.InsideEvent) new Lookup(offline.store().reader()).place(segment, found.start() + 1);
        return new Place(
                segment.servedName(),
                found.start(),
                transaction.after(),
                Objects.toString(found.head().gtid(), null),
                Instant.EPOCH
                        .plus(found.head().originalMicros(), ChronoUnit.MICROS)
                        .toString(),
                offline.whereIs(segment));
    }

    private void print(Result result, PrintWriter out) {
        if (json) {
            out.println(Json.text(result));
            return;
        }
        for (Place place : result.places()) {
            Terminal.table(List.of(
                            List.of("Starts at", place.file() + ":" + place.position()),
                            List.of("Ends at", place.file() + ":" + place.endPosition()),
                            List.of("GTID", Objects.toString(place.gtid(), "none")),
                            List.of("Committed", place.committed()),
                            List.of("Path", place.path())))
                    .forEach(out::println);
        }
        if (result.note() != null) {
            out.println(Wording.printable(result.note()));
        }
    }
}
