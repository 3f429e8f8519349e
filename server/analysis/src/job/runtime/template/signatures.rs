//! The parameters and the result of each function.

use std::{fmt, sync::LazyLock};

use rustc_hash::FxHashMap;

use super::types::{
    LIST, MAP, Named, STRING_MAP, STRINGS,
    Type::{self, Any, Bool, Channel, Float, Int, Int64, List, Map, Named as Of, String as Str, Uint64},
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Signature {
    pub(super) parameters: &'static [Type],
    /// The type of any further arguments, and how many there may be.
    pub(super) rest: Option<(Type, usize)>,
    pub(super) result: Type,
}

pub(crate) fn signature(function: &str) -> Option<Signature> {
    type Index = LazyLock<FxHashMap<&'static str, Signature>>;
    fn index(table: Table) -> FxHashMap<&'static str, Signature> {
        table
            .iter()
            .flat_map(|&(names, it)| names.split_ascii_whitespace().map(move |name| (name, it)))
            .collect()
    }
    static OWN: Index = LazyLock::new(|| index(FUNCTIONS));
    static OF_SPRIG: Index = LazyLock::new(|| index(SPRIG));
    function.strip_prefix("sprig_").map_or_else(|| OWN.get(function), |name| OF_SPRIG.get(name)).copied()
}

impl Signature {
    pub(super) fn parameter(&self, index: usize) -> Option<Type> {
        let further =
            || self.rest.filter(|&(_, most)| index - self.parameters.len() < most).map(|(of, _)| of);
        self.parameters.get(index).copied().or_else(further)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = self.rest.map(|(of, _)| format!("...{of}"));
        let parameters: Vec<_> = self.parameters.iter().map(Type::to_string).chain(rest).collect();
        write!(f, "func({}) {}", parameters.join(", "), self.result)
    }
}

pub(super) const fn fixed(parameters: &'static [Type], result: Type) -> Signature {
    Signature { parameters, rest: None, result }
}

const fn variadic(parameters: &'static [Type], rest: Type, result: Type) -> Signature {
    Signature { parameters, rest: Some((rest, usize::MAX)), result }
}

/// With one more argument that may be left out.
const fn optional(parameters: &'static [Type], last: Type, result: Type) -> Signature {
    Signature { parameters, rest: Some((last, 1)), result }
}

/// Functions of one signature are listed together.
type Table = &'static [(&'static str, Signature)];

const PAIRS: Type = List(&Of(Named::KeyPair));
const INSTANCES: Type = List(&Of(Named::HealthService));

const FUNCTIONS: Table = &[
    // Go's.
    ("and or index slice call", variadic(&[Any], Any, Any)),
    ("not", fixed(&[Any], Bool)),
    ("eq", variadic(&[Any, Any], Any, Bool)),
    ("ne lt le gt ge", fixed(&[Any, Any], Bool)),
    ("len", fixed(&[Any], Int)),
    ("print println html js urlquery", variadic(&[], Any, Str)),
    ("printf", variadic(&[Str], Any, Str)),
    // Those that ask the client or the cluster.
    ("env mustEnv key file", fixed(&[Str], Str)),
    ("envOrDefault keyOrDefault", fixed(&[Str, Str], Str)),
    ("keyExists nomadVarExists", fixed(&[Str], Bool)),
    ("ls safeLs tree safeTree", fixed(&[Str], PAIRS)),
    ("nomadVar", fixed(&[Str], Of(Named::NomadVarItems))),
    ("nomadVarList nomadVarListSafe", optional(&[], Str, List(&Of(Named::NomadVarMeta)))),
    ("nomadService", variadic(&[Any], Any, List(&Of(Named::NomadService)))),
    ("nomadServices services", variadic(&[], Str, List(&Of(Named::ServiceSummary)))),
    ("service connect", variadic(&[], Str, INSTANCES)),
    ("datacenters", optional(&[], Bool, STRINGS)),
    ("node", variadic(&[], Str, Of(Named::CatalogNode))),
    ("nodes", variadic(&[], Str, List(&Of(Named::Node)))),
    ("partitions", fixed(&[], List(&Of(Named::Partition)))),
    ("peerings", variadic(&[], Str, List(&Of(Named::Peering)))),
    ("exportedServices", variadic(&[], Str, List(&Of(Named::ExportedService)))),
    ("importedServices", fixed(&[Str], List(&Of(Named::ImportedService)))),
    ("caRoots caLeaf", variadic(&[], Str, Any)),
    ("secret", variadic(&[], Str, Of(Named::Secret))),
    ("secrets", fixed(&[Str], STRINGS)),
    ("pkiCert", variadic(&[], Str, Of(Named::PemEncoded))),
    ("sockaddr", variadic(&[], Str, Str)),
    ("timestamp", optional(&[], Str, Str)),
    // consul-template's helpers.
    ("scratch", fixed(&[], Of(Named::Scratch))),
    (
        "base64Decode base64Encode base64URLDecode base64URLEncode trimSpace toLower toUpper toTitle md5sum sha256Hex",
        fixed(&[Str], Str),
    ),
    ("trim trimPrefix trimSuffix hmacSHA256Hex", fixed(&[Str, Str], Str)),
    ("replaceAll regexReplaceAll", fixed(&[Str, Str, Str], Str)),
    ("regexMatch", fixed(&[Str, Str], Bool)),
    ("byKey", fixed(&[PAIRS], Map(&Map(&Of(Named::KeyPair))))),
    ("byMeta", fixed(&[Str, INSTANCES], Map(&INSTANCES))),
    ("byPort", fixed(&[Any], Any)),
    ("byTag", fixed(&[Any], Map(&LIST))),
    ("contains in", fixed(&[Any, Any], Bool)),
    ("containsAll containsAny containsNone containsNotAll", fixed(&[LIST, Any], Bool)),
    ("explode", fixed(&[PAIRS], MAP)),
    ("explodeMap", fixed(&[MAP], MAP)),
    ("mergeMap mergeMapWithOverride", fixed(&[MAP, MAP], MAP)),
    ("loop", optional(&[Any], Any, Channel)),
    ("indent", fixed(&[Int, Str], Str)),
    ("join", fixed(&[Str, STRINGS], Str)),
    ("split", fixed(&[Str, Str], STRINGS)),
    ("splitToMap", fixed(&[Str, Str, Str], STRING_MAP)),
    ("parseBool", fixed(&[Str], Bool)),
    ("parseFloat", fixed(&[Str], Float)),
    ("parseInt", fixed(&[Str], Int64)),
    ("parseUint", fixed(&[Str], Uint64)),
    ("parseJSON parseYAML", fixed(&[Str], Any)),
    ("toJSON toJSONPretty toUnescapedJSON toUnescapedJSONPretty toTOML toYAML", fixed(&[Any], Str)),
    ("add subtract multiply divide modulo minimum maximum", fixed(&[Any, Any], Any)),
    ("executeTemplate", optional(&[Str], Any, Str)),
    ("plugin", variadic(&[Str], Str, Str)),
    ("writeToFile", variadic(&[Str, Str, Str, Str], Str, Str)),
    ("spew_dump spew_sdump", variadic(&[], Any, Str)),
    ("spew_printf spew_sprintf", variadic(&[Str], Any, Str)),
];

const SPRIG: Table = &[
    ("htpasswd", optional(&[Str, Str], Any, Str)),
    ("hello", fixed(&[], Str)),
    (
        "adler32sum b32dec b32enc b64dec b64enc base bcrypt camelcase clean dir ext fail genPrivateKey initials kebabcase \
         lower nospace osBase osClean osDir osExt regexQuoteMeta sha1sum sha256sum sha512sum shuffle snakecase swapcase \
         title trim untitle upper",
        fixed(&[Str], Str),
    ),
    (
        "decryptAES encryptAES mustRegexFind regexFind trimAll trimPrefix trimSuffix trimall",
        fixed(&[Str, Str], Str),
    ),
    (
        "mustRegexReplaceAll mustRegexReplaceAllLiteral regexReplaceAll regexReplaceAllLiteral replace",
        fixed(&[Str, Str, Str], Str),
    ),
    ("abbrev indent nindent repeat trunc wrap", fixed(&[Int, Str], Str)),
    ("abbrevboth substr", fixed(&[Int, Int, Str], Str)),
    ("wrapWith", fixed(&[Int, Str, Str], Str)),
    ("plural", fixed(&[Str, Str, Int], Str)),
    ("isAbs osIsAbs", fixed(&[Str], Bool)),
    ("contains hasPrefix hasSuffix mustRegexMatch regexMatch semverCompare", fixed(&[Str, Str], Bool)),
    ("mustRegexFindAll mustRegexSplit regexFindAll regexSplit", fixed(&[Str, Str, Int], STRINGS)),
    ("cat quote squote", variadic(&[], Any, Str)),
    (
        "ago duration durationRound kindOf mustToJson mustToPrettyJson mustToRawJson toJson toPrettyJson toRawJson \
         toString typeOf unixEpoch",
        fixed(&[Any], Str),
    ),
    ("join", fixed(&[Str, Any], Str)),
    ("split", fixed(&[Str, Str], STRING_MAP)),
    ("splitn", fixed(&[Str, Int, Str], STRING_MAP)),
    ("splitList", fixed(&[Str, Str], STRINGS)),
    ("sortAlpha toStrings", fixed(&[Any], STRINGS)),
    ("atoi", fixed(&[Str], Int)),
    ("int", fixed(&[Any], Int)),
    ("add1 int64 toDecimal", fixed(&[Any], Int64)),
    ("add", variadic(&[], Any, Int64)),
    ("div mod sub", fixed(&[Any, Any], Int64)),
    ("biggest max min mul", variadic(&[Any], Any, Int64)),
    ("add1f ceil float64 floor", fixed(&[Any], Float)),
    ("addf", variadic(&[], Any, Float)),
    ("divf maxf minf mulf subf", variadic(&[Any], Any, Float)),
    ("round", variadic(&[Any, Int], Float, Float)),
    ("randInt", fixed(&[Int, Int], Int)),
    ("seq", variadic(&[], Int, Str)),
    ("until", fixed(&[Int], List(&Int))),
    ("untilStep", fixed(&[Int, Int, Int], List(&Int))),
    ("all any", variadic(&[], Any, Bool)),
    ("empty", fixed(&[Any], Bool)),
    ("coalesce dig", variadic(&[], Any, Any)),
    ("default mustSlice slice", variadic(&[Any], Any, Any)),
    ("ternary", fixed(&[Any, Any, Bool], Any)),
    ("deepEqual has mustHas", fixed(&[Any, Any], Bool)),
    ("kindIs typeIs typeIsLike", fixed(&[Str, Any], Bool)),
    ("deepCopy first last mustDeepCopy mustFirst mustLast", fixed(&[Any], Any)),
    ("fromJson mustFromJson semver", fixed(&[Str], Any)),
    ("list tuple", variadic(&[], Any, LIST)),
    ("concat", variadic(&[], Any, Any)),
    ("append mustAppend mustPrepend mustPush prepend push", fixed(&[Any, Any], LIST)),
    (
        "compact initial mustCompact mustInitial mustRest mustReverse mustUniq rest reverse uniq",
        fixed(&[Any], LIST),
    ),
    ("mustWithout without", variadic(&[Any], Any, LIST)),
    ("chunk mustChunk", fixed(&[Int, Any], List(&LIST))),
    ("dict", variadic(&[], Any, MAP)),
    ("get", fixed(&[MAP, Str], Any)),
    ("set", fixed(&[MAP, Str, Any], MAP)),
    ("unset", fixed(&[MAP, Str], MAP)),
    ("hasKey", fixed(&[MAP, Str], Bool)),
    ("pluck", variadic(&[Str], MAP, LIST)),
    ("keys", variadic(&[], MAP, STRINGS)),
    ("values", fixed(&[MAP], LIST)),
    ("omit pick", variadic(&[MAP], Str, MAP)),
    ("merge mergeOverwrite mustMerge mustMergeOverwrite", variadic(&[MAP], MAP, Any)),
    ("urlParse", fixed(&[Str], MAP)),
    ("urlJoin", fixed(&[MAP], Str)),
    ("buildCustomCert mustToDate toDate", fixed(&[Str, Str], Any)),
    ("mustDateModify must_date_modify", fixed(&[Str, Any], Any)),
    ("derivePassword", fixed(&[Any, Str, Str, Str, Str], Str)),
    ("genCA", fixed(&[Str, Int], Any)),
    ("genCAWithKey", fixed(&[Str, Int, Str], Any)),
    ("genSelfSignedCert", fixed(&[Str, LIST, LIST, Int], Any)),
    ("genSelfSignedCertWithKey", fixed(&[Str, LIST, LIST, Int, Str], Any)),
    ("genSignedCert", fixed(&[Str, LIST, LIST, Int, Any], Any)),
    ("genSignedCertWithKey", fixed(&[Str, LIST, LIST, Int, Any, Str], Any)),
];

#[cfg(test)]
mod tests {
    use super::{super::functions, signature};

    #[test]
    fn every_function_has_a_signature() {
        let lacking: Vec<_> = functions::all().filter(|(name, _)| signature(name).is_none()).collect();
        assert_eq!(lacking, []);
    }
}
