package io.binlogrelay.server.sql.log;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.filter.FilteredEvents;
import io.binlogrelay.server.filter.StandIn;
import io.binlogrelay.server.retention.Offload;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.PlacedEvents;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Instant;
import java.util.AbstractList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** The real store behind {@link Binlogs}. */
public final class StoreBinlogs implements Binlogs {
    private final BinlogStore store;

    private final Offload offload;

    public StoreBinlogs(BinlogStore store, Offload offload) {
        this.store = store;
        this.offload = offload;
    }

    @Override
    public List<LogFile> files() {
        StoreView view = store.view();
        return describe(view, view.segments());
    }

    @Override
    public List<LogFile> localFiles() {
        StoreView view = store.view();
        return describe(view, view.localSegments());
    }

    @Override
    public boolean lists(String file) {
        Segment found = store.view().find(file);
        return found != null && found.servedName().equals(file);
    }

    private static List<LogFile> describe(StoreView view, List<Segment> segments) {
        return new AbstractList<>() {
            @Override
            public LogFile get(int index) {
                Segment segment = segments.get(index);
                Instant time = segment.equals(view.active()) ? view.endTime() : view.closedAt(segment);
                return new LogFile(segment.servedName(), view.size(segment), time);
            }

            @Override
            public int size() {
                return segments.size();
            }
        };
    }

    @Override
    public Head head() {
        StoreView view = store.view();
        Position end = view.end();
        return end == null ? new Head("", 0, GtidSet.EMPTY) : new Head(end.file(), end.offset(), view.executed());
    }

    @Override
    public GtidSet purged() {
        return store.view().purged();
    }

    @Override
    public List<GenerationInfo> generations() {
        StoreView view = store.view();
        return view.generations().stream()
                .map(generation -> new GenerationInfo(
                        generation.number(),
                        view.segments(generation).get(0).name(),
                        view.manifest(generation).encode()))
                .toList();
    }

    @Override
    public Map<String, String> sourceVariables() {
        Generation current = store.view().current();
        return current == null ? Map.of() : current.variables();
    }

    @Override
    public String originUuid() {
        Generation current = store.view().current();
        return current == null ? "" : current.manifest().uuid().toString();
    }

    /** A parent relay's names have the generation's prefix already, and must not get another. */
    @Override
    public String servedName(String sourceFile) {
        Generation current = store.view().current();
        boolean qualified = ServedName.parse(sourceFile).uuidPrefix() != null;
        return current == null || qualified ? sourceFile : current.servedName(sourceFile);
    }

    @Override
    public void readEvents(String file, long position, long skip, TableFilter filter, Predicate<Event> visitor)
            throws IOException {
        Segment segment = segment(file);
        if (position > segment.size()) {
            throw new IOException(file + " ends at " + segment.size());
        }
        if (position == segment.size()) {
            return;
        }
        Checksum checksum = store.reader().index(segment).head().checksum();
        if (new Lookup(store.reader()).place(segment, position) instanceof Placement.InsideEvent inside
                && !(filter.restricts() && StandIn.mayHaveEdgeAt(position, inside, checksum))) {
            throw new IOException("no event starts at " + position + "; the nearest transaction boundaries are "
                    + inside.before() + " and " + inside.after());
        }
        PlacedEvents events = filter.restricts()
                ? new FilteredEvents(store, segment, filter, position)
                : store.reader().events(segment, position);
        long seen = 0;
        for (EventView event = events.next(); event != null; event = events.next()) {
            if (seen++ >= skip && !visitor.test(describe(event, events.start(), checksum))) {
                return;
            }
        }
    }

    @Override
    public void purgeBefore(String file) throws IOException {
        offload.removeBefore(segment(file));
    }

    @Override
    public String oldestNeeded() throws IOException {
        StoreView view = store.view();
        return view.localSegments().get(store.removableFiles(view)).servedName();
    }

    @Override
    public int archivedBefore(String file) throws IOException {
        List<Segment> local = store.view().localSegments();
        List<Segment> wanted = local.subList(0, Math.max(0, local.indexOf(segment(file))));
        int ready = offload.awaitReady(wanted);
        return ready == wanted.size() ? Integer.MAX_VALUE : ready;
    }

    private static Event describe(EventView event, long start, Checksum checksum) {
        return new Event(
                start,
                EventText.typeName(event.type()),
                event.serverId(),
                start + event.length(),
                EventText.info(event, checksum));
    }

    private Segment segment(String file) throws IOException {
        Segment segment = store.view().find(file);
        if (segment == null) {
            throw new IOException(file + " has been purged");
        }
        return segment;
    }
}
