package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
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
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts a missing file together from objects that hold its bytes without being its copy: parts, or the longer file of a relay that
 * failed over later. The file then lies aside, and is uploaded at its own size. For one thread; it waits for the bucket.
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
        List<FileKey> parts = contents.listSomeFrom(
                        FileKey.Kind.PARTS, origin, KeyName.of(missing.get(0).name()))
                .keys();
        Set<KeyName> withParts = parts.stream().map(FileKey::file).collect(Collectors.toSet());
        for (Segment file : missing) {
            if (file.endsGeneration() || withParts.contains(KeyName.of(file.name()))) {
                FileSources sources =
                        FileSources.list(contents, origin, file.name()).without(context.rejections()::isRejected);
                if (sources.end() >= file.size()) {
                    rebuild(file, sources);
                }
            }
        }
    }

    private void rebuild(Segment file, FileSources sources) throws IOException {
        FileKey whole = sources.records().stream()
                .max(Comparator.comparingLong(FileKey::end))
                .orElse(null);
        FileKey reading = whole;
        try (Repair copy = context.store().repairs().begin(file)) {
            RunningHash hash = new RunningHash(context.store().reader());
            if (whole != null) {
                append(file, contents.open(contents.record(whole)), hash, copy);
            }
            for (FileKey part : PartChain.from(hash.end(), sources.parts())) {
                if (hash.end() < file.size()) {
                    reading = part;
                    append(file, contents.open(part), hash, copy);
                }
            }
            if (copy.install(null)) {
                context.operatorLog().info("Put " + file + " together from other objects of the archive");
            }
        } catch (DamagedObjectException e) {
            context.rejections().reject(requireNonNull(reading).key(), e);
        } catch (BucketException e) {
            throw e;
        } catch (IOException e) {
            // The bytes are not the file's, or the disk has no room. Closed files must be archived all the same.
            LOG.debug("Could not put {} together: {}", file, e.toString());
        }
    }

    private static void append(Segment file, ObjectReader object, RunningHash hash, Repair copy) throws IOException {
        SegmentLink link = file.link();
        if (link != null && !link.begun().equals(object.trailer().link().begun())) {
            throw new BinlogFault(file.servedName(), 0, "the archive has another file of that name");
        }
        object.stream(hash.end(), (bytes, from, length) -> {
            int wanted = (int) Math.min(length, file.size() - hash.end());
            int magic = (int) Math.min(wanted, Math.max(0, Position.FIRST_OFFSET - hash.end()));
            hash.add(bytes, from, wanted);
            copy.append(ByteBuffer.wrap(bytes, from + magic, wanted - magic));
        });
        if (hash.end() == object.trailer().end()
                && !hash.value().equals(object.trailer().endHash())) {
            throw new DamagedObjectException(object.object().key(), "does not continue the bytes before it");
        }
    }
}
