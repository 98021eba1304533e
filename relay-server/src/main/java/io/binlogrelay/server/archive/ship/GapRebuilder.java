package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileSources;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.PartChain;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts a missing file together from objects that hold its bytes without being its recorded copy: parts, the longer file of a relay
 * that failed over later, or an object whose record is lost. The file then lies aside, and is uploaded at its own size. For one thread; it waits for the bucket.
 */
final class GapRebuilder {
    private static final Logger LOG = LoggerFactory.getLogger(GapRebuilder.class);

    private final ArchiveContext context;
    private final BucketContents contents;

    GapRebuilder(ArchiveContext context) {
        this.context = context;
        this.contents = context.contents();
    }

    /** @param gap files of one run that follow each other */
    void rebuild(List<Segment> gap) throws IOException {
        List<Segment> missing = gap.stream()
                .filter(file -> file.place() == Place.MISSING && file.size() > 0)
                .toList();
        if (missing.isEmpty()) {
            return;
        }
        String origin = context.originOf(missing.get(0));
        BucketContents.KeyBatch listed = null;
        for (Segment file : missing) {
            KeyName name = KeyName.of(file.name());
            if (listed == null || name.number() >= listed.completeBelow()) {
                listed = piecesFrom(origin, name);
            }
            List<FileKey> pieces = listed.keys();
            if (file.endsGeneration()
                    || pieces.stream().anyMatch(key -> key.file().equals(name))) {
                FileSources sources = FileSources.among(
                                origin, name, contents.listOf(FileKey.Kind.RECORDS, origin, name), pieces)
                        .without(context.rejections()::isRejected);
                if (sources.end() >= file.size()) {
                    rebuild(file, sources);
                }
            }
        }
    }

    /** A whole object checks itself as a part does, so it can stand in for one. */
    private BucketContents.KeyBatch piecesFrom(String origin, KeyName first) throws IOException {
        BucketContents.KeyBatch parts = contents.listSomeFrom(FileKey.Kind.PARTS, origin, first);
        BucketContents.KeyBatch files = contents.listSomeFrom(FileKey.Kind.FILES, origin, first);
        return new BucketContents.KeyBatch(
                Stream.concat(
                                parts.keys().stream(),
                                files.keys().stream().filter(key -> ObjectReader.canOpen(key.key())))
                        .toList(),
                Math.min(parts.completeBelow(), files.completeBelow()));
    }

    private void rebuild(Segment file, FileSources sources) throws IOException {
        FileKey whole = sources.records().stream()
                .max(Comparator.comparingLong(FileKey::end))
                .orElse(null);
        FileKey reading = whole;
        try (Repair copy = context.store().repairs().begin(file)) {
            RunningHash hash = new RunningHash();
            if (whole != null) {
                append(file, contents.open(contents.record(whole)), hash, copy);
            }
            for (FileKey part : PartChain.from(hash.end(), sources.parts())) {
                if (hash.end() < file.size()) {
                    reading = part;
                    append(file, contents.open(part), hash, copy);
                }
            }
            if (context.store().archiveMoves().install(copy)) {
                context.operatorLog().info("Put " + file + " together from other objects of the archive");
            }
        } catch (DamagedObjectException e) {
            context.rejections().reject(requireNonNull(reading).key(), e);
        } catch (BucketException e) {
            throw e;
        } catch (IOException e) {
            // The bytes are not the file's, or the disk has no room. Closed files must be archived all the same.
            LOG.debug("Could not put {} together: {}", file, Reason.of(e));
        }
    }

    private void append(Segment file, ObjectReader object, RunningHash hash, Repair copy) throws IOException {
        SegmentLink link = file.link();
        if (link != null && !link.begun().equals(object.trailer().link().begun())) {
            throw new BinlogFault(file.servedName(), 0, "the archive has another file of that name");
        }
        if (link == null) {
            // The link has the GTIDs that the file's Previous_gtids omits. A client that went on from here would seem
            // to lack them.
            context.store().archiveMoves().link(file, object.trailer().link());
            context.ledger().files().putGap(file);
        }
        if (!hash.feed(object, file.size(), ObjectReader.NO_THREADS, copy::append)) {
            throw new DamagedObjectException(object.object().key(), "does not continue the bytes before it");
        }
    }
}
