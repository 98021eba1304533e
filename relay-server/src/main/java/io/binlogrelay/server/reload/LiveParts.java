package io.binlogrelay.server.reload;

import io.binlogrelay.server.archive.ArchiveLink;
import io.binlogrelay.server.archive.ArchiveService;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.downstream.login.LoginService;
import io.binlogrelay.server.http.CertificateExpiry;
import io.binlogrelay.server.http.HttpAccess;
import io.binlogrelay.server.http.HttpGate;
import io.binlogrelay.server.status.OperatorLog;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Hands a reloaded config to each part of a running relay, in an order that applies all of it or nothing. Reload thread only. */
public final class LiveParts implements Reloader.Target {
    /** The parts that need no socket. */
    public interface Core {
        RelayConfig config();

        List<String> overriddenKeys();

        OperatorLog operatorLog();

        @Nullable
        ArchiveService archive();

        /**
         * Blocks.
         *
         * @param renewedFiles whether a TLS file has other content than at the last reload
         * @param onLateRefusal see {@link Reloader.Target#apply}
         * @return what the admin should know
         */
        List<String> reloadSource(SourceConfig reloaded, boolean renewedFiles, Consumer<String> onLateRefusal)
                throws IOException;

        /** See {@link Reloader.Target#takeBackSource}. */
        boolean takeBackSource();

        /** @param reloaded from {@link RelayConfig#reloadedFrom} */
        void reload(RelayConfig reloaded);
    }

    private final Core core;
    private final LoginService logins;
    private final HttpGate gate;
    private final ContactNote contact;
    private final Consumer<List<CertificateExpiry>> onCertificates;
    private SourceCertificates sourceCertificates;

    /** Blocks. */
    public LiveParts(
            Core core,
            LoginService logins,
            HttpGate gate,
            ContactNote contact,
            Consumer<List<CertificateExpiry>> onCertificates) {
        this.core = core;
        this.logins = logins;
        this.gate = gate;
        this.contact = contact;
        this.onCertificates = onCertificates;
        this.sourceCertificates = SourceCertificates.read(core.config().source().tls());
    }

    @Override
    public RelayConfig config() {
        return core.config();
    }

    @Override
    public List<String> overriddenKeys() {
        return core.overriddenKeys();
    }

    @Override
    public OperatorLog operatorLog() {
        return core.operatorLog();
    }

    /** First reads all that can fail. The source comes next, since it can still refuse, and after it nothing does. */
    @Override
    public List<String> apply(RelayConfig reloaded, Consumer<String> onLateRefusal) throws IOException {
        HttpAccess http = HttpAccess.load(reloaded.http());
        ArchiveConfig archiveConfig = reloaded.archive();
        AgeKeys keys = archiveConfig == null ? AgeKeys.NONE : ArchiveLink.keysOf(archiveConfig);
        Runnable replaceLogins = logins.prepareReload(reloaded);
        SourceClient.checkFiles(reloaded.source().tls());
        SourceCertificates found = SourceCertificates.read(reloaded.source().tls());

        List<String> notes = core.reloadSource(reloaded.source(), !found.equals(sourceCertificates), onLateRefusal);

        sourceCertificates = found;
        replaceLogins.run();
        contact.save(reloaded);
        gate.replace(http);
        onCertificates.accept(CertificateExpiry.of(reloaded));
        core.reload(reloaded);
        ArchiveService archive = core.archive();
        if (archive != null && archiveConfig != null) {
            archive.reload(archiveConfig, keys);
        }
        return notes;
    }

    @Override
    public boolean takeBackSource() {
        boolean differed = core.takeBackSource();
        if (differed) {
            onCertificates.accept(CertificateExpiry.of(core.config()));
        }
        return differed;
    }
}
