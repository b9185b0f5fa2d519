#include "report/sign/folder.h"
#include "tests/support.h"

namespace assay::report {

class SignedFolder : public testing::Test {
protected:
    void SetUp() override {
        write_signed_folder(folder, {{report_file, "{}\n"}, {"measurements.csv", "a,b\n"}}, key);
    }
    std::string trust(const std::vector<Key>& keys) const {
        return std::string(name_of(verify_folder(folder, keys).result));
    }

    Tree tree;
    fs::path folder = tree.path() / "r";
    Key key = Key::generate();
    Key other = Key::generate();
};

TEST_F(SignedFolder, IsVerifiedOnlyByItsOwnKey) {
    EXPECT_EQ(trust({other, key}), "verified");
    EXPECT_EQ(trust({other}), "signer-unknown");
    EXPECT_EQ(trust({}), "signer-unknown");
}

TEST_F(SignedFolder, BreaksWhenAnyByteOfAnyFileChanges) {
    sign_folder(folder, other);
    for (const auto& [name, bytes] : verify_folder(folder, {}).files) {
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            for (const char byte : {static_cast<char>(bytes[i] ^ 1), bytes[i] == ' ' ? '\t' : ' '}) {
                std::string changed = bytes;
                changed[i] = byte;
                tree.put("r/" + name, changed);
                ASSERT_EQ(trust({key}), "broken") << name << " at " << i;
            }
        }
        tree.put("r/" + name, bytes);
    }
    EXPECT_EQ(trust({key}), "verified");
}

TEST_F(SignedFolder, BreaksWhenAFileIsAddedOrRemovedButNotForLitter) {
    tree.put("r/.DS_Store", "x");
    tree.put("r/.assay-Ab12/report.html", "x");
    EXPECT_THAT(verify_folder(folder, {key}).ignored, ElementsAre(".DS_Store", ".assay-Ab12/report.html"));
    EXPECT_EQ(trust({key}), "verified");
    tree.put("r/sub/better.html", "x");
    EXPECT_THAT(verify_folder(folder, {key}).problems,
                ElementsAre("sub/better.html: is not covered by the signature"));
    fs::remove_all(folder / "sub");
    fs::remove(folder / "measurements.csv");
    EXPECT_THAT(verify_folder(folder, {key}).problems, ElementsAre("measurements.csv: is missing"));
}

TEST_F(SignedFolder, ACountersignatureKeepsTheFirst) {
    EXPECT_EQ(sign_folder(folder, other), Signing::added);
    EXPECT_EQ(sign_folder(folder, other), Signing::already_signed);
    EXPECT_EQ(trust({key}), "verified");
    EXPECT_EQ(trust({other}), "verified");
}

TEST_F(SignedFolder, SigningAChangedFolderDropsTheFirstSigner) {
    tree.put("r/measurements.csv", "better\n");
    EXPECT_EQ(sign_folder(folder, other), Signing::replaced);
    EXPECT_EQ(trust({key}), "signer-unknown");
    EXPECT_EQ(trust({other}), "verified");
}

TEST_F(SignedFolder, NeverReplacesAnotherButFillsAnEmptyOne) {
    EXPECT_THROW(write_signed_folder(folder, {{report_file, "new"}}, key), InputError);
    EXPECT_EQ(read_file(folder / report_file), "{}\n");
    fs::create_directory(tree.path() / "empty");
    write_signed_folder(tree.path() / "empty/", {{report_file, "new"}}, key);
    EXPECT_THAT(tree.root().list("empty"), ElementsAre(envelope_file, report_file, signer_file));
    EXPECT_THAT(tree.root().list(""), ElementsAre("empty", "r"));
}

TEST_F(SignedFolder, KeysOpenAfterWindowsAndEmail) {
    std::string mangled = "\xEF\xBB\xBFHere is my key:\r\n";
    for (const std::string& line : split(key.public_pem(), "\n")) mangled += "  " + line + " \r\n\r\n";
    tree.put("k.pub", mangled);
    EXPECT_EQ(Key::load_public(tree.path() / "k.pub").fingerprint(), key.fingerprint());
    EXPECT_THAT(input_error_of([&] { Key::load_private(tree.path() / "k.pub"); }),
                HasSubstr("is a public key"));
}

}  // namespace assay::report
