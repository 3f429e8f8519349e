# RFC 3339 timestamps.
rec {
  # The days from 1 March of the year 0.
  dayNumber = year: month: day: let years = if month < 3 then year - 1 else year;
    in years * 365 + years / 4 - years / 100 + years / 400 + (153 * lib.mod (month + 9) 12 + 2) / 5 + day - 1;

  parseTimestamp = text: let
      parts = builtins.match "([0-9]{4})-(0[1-9]|1[0-2])-([0-3][0-9])T([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])(\\.[0-9]+)?(Z|[-+][0-2][0-9]:[0-5][0-9])" text;
      number = index: lib.toIntBase10 (lib.elemAt parts index);
      stamp = {
        year = number 0; month = number 1; day = number 2; hours = number 3; minutes = number 4; seconds = number 5;
        nanoseconds = lib.toIntBase10 (lib.substring 1 9 "${toString (lib.elemAt parts 6)}0000000000");
        days = dayNumber stamp.year stamp.month stamp.day;
        zone = if lib.elem (lib.last parts) [ "+00:00" "-00:00" ] then "Z" else lib.last parts;
      };
    in if parts != null && stamp.day > 0 && stamp.days < dayNumber stamp.year (stamp.month + 1) 1 then stamp
    else throw "${text} is not an RFC 3339 timestamp";

  formatdate = layout: timestamp: let
      stamp = parseTimestamp timestamp;
      two = lib.fixedWidthNumber 2;
      monthName = lib.elemAt (lib.splitString " " "January February March April May June July August September October November December") (stamp.month - 1);
      dayName = lib.elemAt (lib.splitString " " "Wednesday Thursday Friday Saturday Sunday Monday Tuesday") (lib.mod stamp.days 7);
      dial = lib.mod (stamp.hours + 11) 12 + 1;
      verbs = rec {
        YYYY = lib.fixedWidthNumber 4 stamp.year; YY = two (lib.mod stamp.year 100);
        MMMM = monthName; MMM = lib.substring 0 3 monthName; MM = two stamp.month; M = toString stamp.month;
        DD = two stamp.day; D = toString stamp.day; EEEE = dayName; EEE = lib.substring 0 3 dayName;
        hh = two stamp.hours; h = toString stamp.hours; HH = two dial; H = toString dial;
        AA = if stamp.hours < 12 then "AM" else "PM"; aa = lib.toLower AA;
        mm = two stamp.minutes; m = toString stamp.minutes; ss = two stamp.seconds; s = toString stamp.seconds;
        Z = stamp.zone; ZZZZZ = if Z == "Z" then "+00:00" else Z; ZZZZ = builtins.replaceStrings [ ":" ] [ "" ] ZZZZZ;
        ZZZ = if Z == "Z" then "UTC" else ZZZZ;
        "''" = "'";
      };
      unquote = token: builtins.replaceStrings [ "''" ] [ "'" ] (lib.head (builtins.match "'(.*)'" token));
      replace = token: verbs.${token} or (if lib.hasPrefix "'" token then unquote token else throw "${token} is no verb of formatdate");
    in regexReplace "(''|'[^']('')*([^']('')*)*'|Y+|M+|D+|E+|h+|H+|A+|a+|m+|s+|Z+|[A-Za-z'])" (groups: replace (lib.head groups)) layout;

  timeadd = timestamp: duration: let
      stamp = parseTimestamp timestamp;
      nanoseconds = stamp.nanoseconds + asDuration duration;
      moved = (if nanoseconds < 0 then nanoseconds - 999999999 else nanoseconds) / 1000000000;
      total = ((stamp.days * 24 + stamp.hours) * 60 + stamp.minutes) * 60 + stamp.seconds + moved;
      days = total / 86400;
      year = lib.findFirst (year: dayNumber (year + 1) 1 1 > days) null (lib.range (days / 366) (days / 365 + 1));
      month = lib.findFirst (month: dayNumber year (month + 1) 1 > days) 12 (lib.range 1 11);
      two = lib.fixedWidthNumber 2;
      clock = lib.concatMapStringsSep ":" two [ (lib.mod (total / 3600) 24) (lib.mod (total / 60) 60) (lib.mod total 60) ];
    in "${lib.fixedWidthNumber 4 year}-${two month}-${two (days - dayNumber year month 1 + 1)}T${clock}${stamp.zone}";
}
