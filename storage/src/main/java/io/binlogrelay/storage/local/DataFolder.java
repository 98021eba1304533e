package io.binlogrelay.storage.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.segment.FoundFile;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PropertyText;
import io.binlogrelay.storage.segment.Segment;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/**
 * Where each file of a data folder lies, as docs/store-format.md draws it. It also reads and writes the small files
 * that belong to no binlog: the format, the lock, the seed, and each generation's description of its source.
 */
public record DataFolder(Disk disk, Path dir) {
    public static final String LINK = ".link";
    public static final String INDEX = ".idx";

    /** It ends like an index, so a release that would not purge it removes it as a leftover when it starts. */
    public static final String SUMMARY = ".tables.idx";

    private static final int FORMAT = 1;
    private static final String MANIFEST = "source.properties";
    private static final String VARIABLES = "source.variables";
    private static final String ASIDE = "aside";
    private static final String BASE = ".base";

    public Path folder(int generation) {
        String digits = Integer.toString(generation);
        return dir.resolve("0".repeat(Math.max(0, 4 - digits.length())).concat(digits));
    }

    public Path folder(Generation generation) {
        return folder(generation.number());
    }

    public Path binlog(Generation generation, String name) {
        return folder(generation).resolve(DiskName.of(name));
    }

    public Path binlog(Segment segment) {
        return segment.place() == Place.LOCAL
                ? binlog(segment.generation(), segment.name())
                : aside(segment.generation(), segment.name());
    }

    public Path binlog(FoundFile file) {
        return binlog(file.generation(), file.name());
    }

    /** Where a file lies while it is {@link Place#ASIDE}. */
    public Path aside(Generation generation, String name) {
        return asideFolder(generation).resolve(DiskName.of(name));
    }

    public void createAsideFolder(Generation generation) throws IOException {
        disk.createFolder(dir.resolve(ASIDE));
        disk.createFolder(asideFolder(generation));
        disk.syncFolder(dir.resolve(ASIDE));
        disk.syncFolder(dir);
    }

    /** All that lies aside, with side files and unfinished copies. */
    public Set<Path> asideFiles() throws IOException {
        Set<Path> files = new HashSet<>();
        if (disk.list(dir).contains(ASIDE)) {
            for (String generation : disk.list(dir.resolve(ASIDE))) {
                Path folder = dir.resolve(ASIDE).resolve(generation);
                if (generation.matches("\\d{4}")) {
                    disk.list(folder).forEach(entry -> files.add(folder.resolve(entry)));
                }
            }
        }
        return files;
    }

    private Path asideFolder(Generation generation) {
        return dir.resolve(ASIDE).resolve(String.valueOf(folder(generation).getFileName()));
    }

    /** A binlog's entry in its generation's folder. */
    public static String entryOf(String name) {
        return DiskName.of(name);
    }

    public static Path linkOf(Path binlog) {
        return beside(binlog, LINK);
    }

    public static Path indexOf(Path binlog) {
        return beside(binlog, INDEX);
    }

    /** It ends like an index, so a release that does not keep it up to date removes it as a leftover when it starts. */
    public static Path checkpointOf(Path binlog) {
        return beside(binlog, ".active.idx");
    }

    public static Path summaryOf(Path binlog) {
        return beside(binlog, SUMMARY);
    }

    public static Path beside(Path binlog, String suffix) {
        return binlog.getFileSystem().getPath(binlog.toString().concat(suffix));
    }

    /** Whether the name is that of a write or a copy that was still under way. */
    public static boolean isUnfinished(String entry) {
        return entry.endsWith(".tmp") || entry.endsWith(".part");
    }

    public List<Integer> generationNumbers() throws IOException {
        return disk.list(dir).stream()
                .filter(name -> name.matches("\\d{4}"))
                .map(Integer::valueOf)
                .sorted()
                .toList();
    }

    /** The source's names of the binlogs in a generation's folder, in no order. */
    public List<String> binlogNames(int generation) throws IOException {
        Path folder = folder(generation);
        List<String> names = new ArrayList<>();
        for (String entry : disk.list(folder)) {
            String abbreviation = DiskName.abbreviation(entry);
            String name =
                    abbreviation == null ? DiskName.binlogOf(entry, entry) : wholeName(folder, entry, abbreviation);
            if (name != null) {
                names.add(name);
            }
        }
        return names;
    }

    /** Call this before a binlog is created. If its base is abbreviated on disk, a side file keeps the whole base. */
    public void saveBase(Generation generation, String name) throws IOException {
        String abbreviation = DiskName.abbreviation(DiskName.of(name));
        if (abbreviation == null) {
            return;
        }
        Path path = folder(generation).resolve(abbreviation + BASE);
        String base = DiskName.escape(name.substring(0, name.lastIndexOf('.')));
        if (!readBase(path).equals(base)) {
            disk.replace(path, (base + "\n").getBytes(UTF_8));
        }
    }

    /** Empty if the file is missing or unreadable. */
    private String readBase(Path path) throws IOException {
        try {
            byte[] bytes = UnreadableException.readAll(disk, path);
            return bytes == null ? "" : new String(bytes, UTF_8).replace("\n", "");
        } catch (UnreadableException e) {
            return "";
        }
    }

    /** The hash in the abbreviation is the side file's checksum. */
    private String wholeName(Path folder, String entry, String abbreviation) throws IOException {
        Path path = folder.resolve(abbreviation + BASE);
        String name = DiskName.binlogOf(entry, readBase(path) + entry.substring(abbreviation.length()));
        if (name == null) {
            throw new IOException(path + " is missing or damaged. Restore it from a backup, or use an empty data_dir");
        }
        return name;
    }

    public Generation readGeneration(int number) throws IOException {
        Path folder = folder(number);
        try {
            return new Generation(
                    number,
                    Manifest.decode(text(folder.resolve(MANIFEST))),
                    PropertyText.parse(text(folder.resolve(VARIABLES))));
        } catch (IllegalArgumentException e) {
            throw new IOException(
                    "%s or %s is missing or damaged (%s). Restore it from a backup, or use an empty data_dir"
                            .formatted(folder.resolve(MANIFEST), VARIABLES, FileErrors.describe(e)),
                    e);
        }
    }

    public void saveSource(Generation generation, Manifest manifest, Map<String, String> variables) throws IOException {
        disk.replace(folder(generation).resolve(VARIABLES), PropertyText.sealed(PropertyText.format(variables)));
        disk.replace(folder(generation).resolve(MANIFEST), PropertyText.sealed(manifest.encode()));
    }

    /** For a generation with no binlog left. Its folder stays if it holds anything else, for an admin to look at. */
    public void removeGeneration(int number) throws IOException {
        Path folder = folder(number);
        disk.delete(folder.resolve(MANIFEST));
        disk.delete(folder.resolve(VARIABLES));
        for (String entry : disk.list(folder)) {
            if (entry.endsWith(BASE)) {
                disk.delete(folder.resolve(entry));
            }
        }
        if (disk.list(folder).isEmpty()) {
            disk.delete(folder);
        }
    }

    /** Returns whether the folder has been set up. Changes nothing. */
    public boolean checkFormat() throws IOException {
        Path format = dir.resolve("format");
        byte[] bytes = UnreadableException.readAll(disk, format);
        if (bytes == null && generationNumbers().isEmpty()) {
            return false;
        }
        String found = bytes == null ? "" : new String(bytes, UTF_8).strip();
        if (!found.matches("[1-9]\\d{0,8}")) {
            throw new IOException(
                    format + " is missing or damaged. Restore it from a backup, or use an empty data_dir");
        }
        if (Integer.parseInt(found) > FORMAT) {
            throw new IOException("%s has store format %s, and this relay knows format %d. Run a newer binlog-relay"
                    .formatted(dir, found, FORMAT));
        }
        return true;
    }

    /** Creates the folder if need be, and returns its lock. */
    public Closeable claim() throws IOException {
        disk.createFolder(dir);
        boolean ready = checkFormat();
        Closeable lock = disk.tryLock(dir.resolve("lock"));
        if (lock == null) {
            throw new IOException(dir + " is in use by another binlog-relay. Stop that one, or use another data_dir");
        }
        try {
            if (!ready) {
                syncName();
                disk.replace(dir.resolve("format"), (FORMAT + "\n").getBytes(UTF_8));
            }
            if (disk.size(dir.resolve("seed")) <= 0) {
                disk.replace(dir.resolve("seed"), (UUID.randomUUID() + "\n").getBytes(UTF_8));
            }
            // A process that was killed may have left those two names unsynced.
            disk.syncFolder(dir);
        } catch (IOException e) {
            lock.close();
            throw e;
        }
        return lock;
    }

    private String text(Path path) throws IOException {
        byte[] bytes;
        try {
            bytes = UnreadableException.readAll(disk, path);
        } catch (UnreadableException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
        if (bytes == null) {
            throw new IllegalArgumentException(path.getFileName() + " is not there");
        }
        return PropertyText.unsealed(bytes);
    }

    /** Makes the data folder's own name durable in its parent. */
    private void syncName() throws IOException {
        try {
            disk.syncFolder(dir.toAbsolutePath().resolveSibling(""));
        } catch (AccessDeniedException e) {
            // The relay may not read the parent, so someone else made the data folder.
        }
    }

    /** Includes the server id, so that a copy of the folder that runs under another id gets another uuid. */
    public UUID relayUuid(long serverId) throws IOException {
        Path path = dir.resolve("seed");
        String seed = new String(requireNonNull(UnreadableException.readAll(disk, path)), UTF_8).strip();
        return UUID.nameUUIDFromBytes((seed + "/" + serverId).getBytes(UTF_8));
    }
}
