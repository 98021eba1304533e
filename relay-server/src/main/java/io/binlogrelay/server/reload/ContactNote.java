package io.binlogrelay.server.reload;

import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.http.RunningRelay;
import io.binlogrelay.server.http.StatusToken;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;

/** Keeps what the commands need to reach the running relay in its data folder: the note and the token. Its methods block. */
public final class ContactNote {
    private final Path configFile;
    private final StatusToken token;
    private final Disk disk;
    private final OperatorLog log;

    public ContactNote(Path configFile, StatusToken token, Disk disk, OperatorLog log) {
        this.configFile = configFile;
        this.token = token;
        this.disk = disk;
        this.log = log;
    }

    /** A failure stops nothing: a relay whose disk is full must still serve what it has. */
    public void save(RelayConfig config) {
        HttpConfig http = config.http();
        log.end(this);
        try {
            RunningRelay.of(configFile, config.serverId(), http.address(), http.tlsCertificate(), http.login() != null)
                    .save(disk, config.dataDir());
            token.save(disk, config.dataDir());
        } catch (IOException e) {
            log.raise(
                    this,
                    OperatorLog.Level.WARN,
                    "The status and reload commands cannot log in until SIGHUP has saved their token: " + Reason.of(e));
        }
    }

    public void remove(RelayConfig config) {
        RunningRelay.remove(disk, config.dataDir());
    }
}
