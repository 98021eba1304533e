package io.binlogrelay.it.login;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Program;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A certificate authority, run with openssl. */
final class Authority {
    record Issued(Path certificate, Path key, Path issuer) {}

    private final Path folder;
    private final String rootName;

    Authority(Lab lab, String name) {
        folder = lab.folder(name);
        rootName = name;
        create(name, List.of());
    }

    Path certificate() {
        return folder.resolve(rootName + ".pem");
    }

    /** @param alternativeName such as {@code IP:127.0.0.1} */
    Issued issue(String name, String alternativeName) {
        return create(
                name,
                List.of(
                        "-CA",
                        certificate().toString(),
                        "-CAkey",
                        folder.resolve(rootName + ".key").toString(),
                        "-addext",
                        "basicConstraints=CA:FALSE",
                        "-addext",
                        "subjectAltName=" + alternativeName));
    }

    private Issued create(String name, List<String> options) {
        Issued issued = new Issued(folder.resolve(name + ".pem"), folder.resolve(name + ".key"), certificate());
        List<String> command = new ArrayList<>(List.of(
                "openssl",
                "req",
                "-x509",
                "-nodes",
                "-newkey",
                "rsa:2048",
                "-subj",
                "/CN=" + name,
                "-out",
                issued.certificate().toString(),
                "-keyout",
                issued.key().toString()));
        command.addAll(options);
        Program.run(command).orFail();
        return issued;
    }
}
