package io.binlogrelay.protocol.packet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.api.Test;

class LosslessUtf8Test {
    @Test
    void validTextIsPlainUtf8() {
        // The low half of this emoji's pair is one that also stands for a stray byte.
        String text = "bücher\ufffd\ud83d\udc80";

        assertThat(LosslessUtf8.encode(text)).isEqualTo(text.getBytes(UTF_8));
        assertThat(LosslessUtf8.decode(text.getBytes(UTF_8))).isEqualTo(text);
    }

    @Test
    void anyBytesComeBack() {
        byte[] alphabet = HexFormat.of().parseHex("0061809fa0b2bdbfc0c3edeff0f4ff");
        Random random = new Random(1);
        for (int round = 0; round < 50_000; round++) {
            byte[] bytes = new byte[random.nextInt(8)];
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] = alphabet[random.nextInt(alphabet.length)];
            }
            assertThat(LosslessUtf8.encode(LosslessUtf8.decode(bytes))).isEqualTo(bytes);
        }
    }
}
