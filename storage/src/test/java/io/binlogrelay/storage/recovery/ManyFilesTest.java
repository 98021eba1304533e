package io.binlogrelay.storage.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.FoundFile;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What start-up does for each stored file must not grow with their number. */
class ManyFilesTest {
    private static final int FILES = 200;
    private static final FakeDisk DISK = new FakeDisk();

    @BeforeAll
    static void storeFiles() throws IOException {
        ModelLog log = new ModelLog(1, new Random(1));
        for (int i = 1; i < FILES; i++) {
            log.rotate();
        }
        new ModelMirror(DISK).follow(log).close();
    }

    @Test
    void looksAtEachFileTwiceToFindTheMissingOnes() throws IOException {
        StoreLoader loader = new StoreLoader(new DataFolder(DISK, ModelMirror.DIR));
        List<FoundFile> files = loader.load().files();
        AtomicInteger looks = new AtomicInteger();
        List<FoundFile> counting = new AbstractList<>() {
            @Override
            public FoundFile get(int index) {
                looks.incrementAndGet();
                return files.get(index);
            }

            @Override
            public int size() {
                return files.size();
            }
        };

        assertThat(loader.chain(counting, files.get(FILES - 1).sizeBytes())).isEqualTo(files);
        assertThat(looks).hasValueLessThanOrEqualTo(2 * FILES);
    }

    @Test
    void opensEachLinkOnceAndFewOtherFiles() throws IOException {
        List<Path> opened = new ArrayList<>();
        DISK.sabotageReads((operation, path) -> {
            if (operation.equals("open")) {
                opened.add(path);
            }
        });

        try (ModelMirror mirror = new ModelMirror(DISK)) {
            assertThat(mirror.view().segments()).hasSize(FILES);
        }
        assertThat(opened).hasSizeBetween(FILES, FILES + 10);
    }
}
