package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import javax.security.auth.x500.X500Principal;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SubjectTest {

    /** The serial number is a UTF8String, where Java would choose a PrintableString. */
    private static final X500Principal SHOWN =
            new X500Principal("EMAILADDRESS=dba@acme.test,SERIALNUMBER=#0c023432,CN=db/1,O=Åcme\\, Inc.,C=SE");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/C=SE/O=Åcme, Inc./CN=db/1/serialNumber=42/emailAddress=dba@acme.test",
                "subject=/C=SE/O=\\xC3\\x85cme, Inc./CN=db\\/1/serialNumber=42/emailAddress=dba@acme.test",
                "subject=C = SE, O = \"\\C3\\85cme, Inc.\", CN = db/1, serialNumber = 42, emailAddress = dba@acme.test",
                "Subject: C=SE, O=\"Åcme, Inc.\", CN=db/1, serialNumber=42, emailAddress=dba@acme.test",
                "emailAddress=dba@acme.test,serialNumber=42,cn=DB/1,O=\\C3\\85cme\\, Inc.,C=SE"
            })
    void takesTheFormsThatPeoplePaste(String text) {
        assertThat(Subject.parse(text).matches(SHOWN)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CN=a",
                "CN=a,OU=x,O=Acme,C=SE",
                "CN=a,O=Acme",
                "CN=ab,O=Acme,C=SE",
                "O=a,CN=Acme,C=SE",
                "O=Acme,CN=a,C=SE",
                "CN=a+O=Acme,C=SE",
                "CN=a\\,O\\=Acme,C=SE",
                "CN=\"a\\\", O=\\\"Acme\",C=SE",
                "C=SE/O\\=Acme/CN\\=a",
                ""
            })
    void matchesNoOtherName(String shown) {
        assertThat(Subject.parse("/C=SE/O=Acme/CN=a").matches(new X500Principal(shown)))
                .isFalse();
    }

    /** The last two are a BMPString with the bytes of the ASCII name, and an OCTET STRING. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "\\\"replica1\\\"",
                "replıca1",
                "replİca1",
                "ｒeplica1",
                "replica1\\ ",
                "replica1\\00",
                "#1e087265706c69636131",
                "#04087265706c69636131"
            })
    void matchesNoLookalike(String value) {
        assertThat(Subject.parse("/O=Acme/CN=replica1").matches(new X500Principal("CN=" + value + ",O=Acme")))
                .isFalse();
    }

    @Test
    void matchesTheSameTextInAnyStringTypeAndOfAnyLength() {
        assertThat(Subject.parse("/CN=é").matches(new X500Principal("CN=#1e0200e9")))
                .isTrue();
        assertThat(Subject.parse("/CN=é").matches(new X500Principal("CN=#1401e9")))
                .isTrue();
        assertThat(Subject.parse("/CN=" + "a".repeat(400)).matches(new X500Principal("CN=" + "A".repeat(400))))
                .isTrue();
    }

    @Test
    void tellsAPlusInAValueFromOneBetweenAttributes() {
        assertThat(Subject.parse("/CN=a+UID=b").matches(new X500Principal("UID=b+CN=a")))
                .isTrue();
        assertThat(Subject.parse("/CN=a\\+UID=b").matches(new X500Principal("CN=a\\+UID\\=b")))
                .isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "/", "subject=", "replica1", "/replica1", "XY=1"})
    void refusesWhatIsNoName(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Subject.parse(text))
                .withMessageContaining("such as");
    }
}
