package io.binlogrelay.server.archive.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.archive.format.FileRecord;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class RecordBytesTest {
    @Test
    void keepsEachComponentInItsPlace() throws IOException {
        FileRecord record =
                new FileRecord("a", "b", 1, "c", "d", 2, 3, "e", 4, "f", 5, "g", "h", "i", true, "j", 6, 7, 8, 9);

        assertThat(readBack(record)).isEqualTo(record);
    }

    @Test
    void keepsAbsentNamesALoneSurrogateAndAGtidSetBeyond64KiB() throws IOException {
        String gtids = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5,".repeat(2000);
        FileRecord record = new FileRecord(
                "a", "bin\udcff.000001", 1, "c", "d", 2, 3, null, 0, null, 5, "", gtids, "", false, null, 6, 7, 8, 9);

        assertThat(readBack(record)).isEqualTo(record);
    }

    private static FileRecord readBack(FileRecord record) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        RecordBytes.write(record, new DataOutputStream(bytes));
        return RecordBytes.read(new DataInputStream(new ByteArrayInputStream(bytes.toByteArray())));
    }
}
