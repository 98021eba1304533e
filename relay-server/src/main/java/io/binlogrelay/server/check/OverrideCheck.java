package io.binlogrelay.server.check;

import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.storage.disk.LocalDisk;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.util.List;

/**
 * What CHANGE REPLICATION SOURCE TO has saved in the data folder, so that the source is tried as the relay reaches it.
 *
 * @param inForce none if it cannot be read, which the results then say
 */
public record OverrideCheck(SourceOverride inForce, List<CheckResult> results) {
    public static OverrideCheck run(RelayConfig config) {
        if (!config.source().isConfigured() || !Files.isDirectory(config.dataDir())) {
            return new OverrideCheck(SourceOverride.NONE, List.of());
        }
        try {
            SourceOverride saved = new SourceOverride.File(new LocalDisk(), config.dataDir()).load();
            return new OverrideCheck(saved, saved.keys().isEmpty() ? List.of() : List.of(outranks(saved)));
        } catch (AccessDeniedException e) {
            return unknown(CheckResult.warning(
                    "cannot read " + e.getFile() + ", so CHANGE REPLICATION SOURCE TO may outrank what is tried here",
                    "run check as the relay's user"));
        } catch (IOException e) {
            return unknown(CheckResult.fault(Reason.of(e), "the relay does not start until that is mended"));
        }
    }

    private static CheckResult outranks(SourceOverride saved) {
        return CheckResult.warning(
                "CHANGE REPLICATION SOURCE TO outranks the file's %s; what it has set is tried here"
                        .formatted(String.join(", ", saved.keys())),
                "bring [source] up to date, reload, and run RESET REPLICA ALL on the relay");
    }

    private static OverrideCheck unknown(CheckResult why) {
        return new OverrideCheck(SourceOverride.NONE, List.of(why));
    }
}
